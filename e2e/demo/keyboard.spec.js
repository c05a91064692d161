import { expect, pageJob } from 'tidemark/playwright';
import { test } from './fixtures.js';

/** Presses Tab until the control has the focus, which must be plain to see. */
async function tabTo(page, control, key = 'Tab') {
  await expect(async () => {
    await page.keyboard.press(key);
    expect(await control.evaluate((element) => element === document.activeElement)).toBe(true);
  }).toPass({ intervals: [0], timeout: 30_000 });
  await expect(control).toHaveCSS('outline-style', 'solid');
}

async function activate(page, role, name, key) {
  await tabTo(page, page.getByRole(role, { name, exact: true }), key);
  await page.keyboard.press('Enter');
}

test('all three inputs work by keyboard alone', async ({ page }) => {
  await page.goto('/?input=clicks');
  await pageJob(page, 'clicks').ready();
  await activate(page, 'button', 'View kettles');
  await expect(page.locator('#pages')).toHaveText('/kettles1');
  await activate(page, 'button', 'Table');
  await expect(page.getByRole('dialog', { name: 'Window by window' })).toBeVisible();
  await page.keyboard.press('Escape');
  await expect(page.getByRole('button', { name: 'Table', exact: true })).toBeFocused();

  await activate(page, 'link', 'Your file', 'Shift+Tab');
  await page.waitForURL('/?input=file');
  const choosing = page.waitForEvent('filechooser');
  await activate(page, 'button', 'Choose a file');
  const buffer = Buffer.from('{"ts":1700000000000,"user":"ada","team":"blue"}');
  await (await choosing).setFiles({ name: 'one.ndjson', mimeType: 'text/plain', buffer });
  await expect(page.getByLabel('Time field')).toBeFocused();
  await tabTo(page, page.getByLabel('Key field'));
  await page.keyboard.press('ArrowDown');
  await activate(page, 'button', 'Read the file');
  await expect(page.locator('#visits th')).toHaveText('blue');

  await activate(page, 'link', 'Simulated feed');
  await page.waitForURL('/?input=feed');
  await tabTo(page, page.getByRole('slider', { name: 'Rate' }));
  await page.keyboard.press('Home');
  await tabTo(page, page.getByLabel('Disorder'));
  await page.keyboard.press('ArrowRight');
  await expect(page.locator('#rate-value, #disorder-value')).toHaveText(['paused', 'delays of up to 50 s']);
});
