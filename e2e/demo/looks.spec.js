import { expect } from 'tidemark/playwright';
import { toNdjson } from '../../test/support/data.js';
import { feedEvents } from './feed.js';
import { finished, LONG, pick, press, test } from './fixtures.js';

/** Runs in the page. Lists what overflows, is too small to touch, or is too faint to read. */
function findFaults() {
  const pixel = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  function luminance(layers) {
    for (const layer of layers) {
      pixel.fillStyle = layer;
      pixel.fillRect(0, 0, 1, 1);
    }
    const [red, green, blue] = [...pixel.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }
  const parentOf = (element) => element.parentElement ?? element.getRootNode().host;
  const behind = (element) =>
    element ? [...behind(parentOf(element)), getComputedStyle(element).backgroundColor] : [];
  const within = (root) =>
    [...root.querySelectorAll('*')].flatMap((each) => [
      each,
      ...(each.shadowRoot ? within(each.shadowRoot) : []),
    ]);
  const scrolls = (element) =>
    !!element && (getComputedStyle(element).overflowX === 'auto' || scrolls(parentOf(element)));

  const faults = [];
  for (const element of within(document.body).filter((each) => each.checkVisibility())) {
    const fault = (what) => faults.push(`${what}: ${element.outerHTML.slice(0, 80)}`);
    const { width, height, right } = element.getBoundingClientRect();
    if (right > innerWidth && !scrolls(parentOf(element))) fault('overflows');
    if (element.matches('a, button, input, select, summary') && Math.min(width, height) < 44)
      fault(`${width} by ${height}`);
    if (![...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()))
      continue;
    const style = getComputedStyle(element);
    const layers = [
      ...behind(element),
      ...(element.matches('#pages .bar') ? [style.getPropertyValue('--bar')] : []),
    ];
    const ink = element instanceof SVGElement ? style.fill : style.color;
    const [dark, light] = [luminance(layers), luminance([...layers, ink])].sort((a, b) => a - b);
    const contrast = (light + 0.05) / (dark + 0.05);
    if (contrast < 4.5) fault(`contrast ${contrast.toFixed(2)}`);
  }
  return faults;
}

async function expectNoFaults(page) {
  for (const [width, colorScheme] of [
    [1400, 'light'],
    [320, 'dark'],
  ]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    await expect.poll(() => page.evaluate(findFaults)).toEqual([]);
  }
}

test.use({ hasTouch: true });

test('fits a phone, with targets of 44 px and a contrast of 4.5 in light and dark', async ({ page }) => {
  await page.goto('/?input=file');
  await expect(page.locator('#phase')).toHaveText('No file yet');
  await expectNoFaults(page);
  await page.locator('#reset').evaluate((button) => (button.style.cssText = 'min-height: 0; color: #777'));
  expect(await page.evaluate(findFaults)).toEqual([
    expect.stringMatching(/ by 3\d/),
    expect.stringMatching(/^contrast 3/),
  ]);
  await page.locator('#reset').evaluate((button) => button.removeAttribute('style'));
  const slow = feedEvents(400, 45).map((event) => ({ ...event, latency: 900 }));
  await pick(page, 'shop.ndjson', `${toNdjson(slow)}oops`);
  await expect(page.getByRole('dialog')).toBeVisible();
  await expectNoFaults(page);
  await press(page, 'Read the file');
  await finished(page, 'shop.ndjson');
  await expect(page.locator('#alert')).toContainText('Slow since');
  await press(page, 'Table');
  await expectNoFaults(page);

  for (const input of ['clicks', 'feed']) {
    await page.goto(`/?input=${input}`);
    await expect(page.locator('#funnel tr')).toHaveCount(4, LONG);
    await expectNoFaults(page);
  }
});
