import type { Page } from '@playwright/test';
import { check } from '../common/options.js';

/**
 * Kills the page's process, so that no unload handler runs, and closes its tab. It needs Chromium.
 *
 * @example
 * ```ts
 * await crash(page);
 * const again = await reopen(page);
 * ```
 */
export async function crash(page: Page): Promise<void> {
  const browser = page.context().browser()?.browserType().name() ?? 'chromium';
  check(browser === 'chromium', 'crash', 'the browser', 'chromium', browser);
  const session = await page.context().newCDPSession(page);
  const crashed = page.waitForEvent('crash');
  // The process dies before it can answer.
  session.send('Page.crash').catch(() => {});
  await crashed;
  await page.close();
}

/** Closes the page's tab, unless it is gone already, and opens its address in a new tab of the same context. */
export async function reopen(page: Page): Promise<Page> {
  const url = page.url();
  await page.close();
  const next = await page.context().newPage();
  await next.goto(url);
  return next;
}
