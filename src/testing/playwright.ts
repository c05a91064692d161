import { test as base } from '@playwright/test';
import { exposeJobs } from './playwright-job.js';

export { expect } from '@playwright/test';
export { type PageEvent, pageEvents } from './playwright-events.js';
export { exposeJobs, type PageJob, pageJob } from './playwright-job.js';
export { receiveDeliveries } from './playwright-receiver.js';
export { crash, reopen } from './playwright-tabs.js';

/**
 * Playwright's `test`, with the jobs of its `context` within reach of `pageJob`. Extend it, or join it to your own
 * with Playwright's `mergeTests`.
 *
 * @example
 * ```ts
 * test('counts a click', async ({ page }) => {
 *   await page.goto('/');
 *   await page.getByText('Buy').click();
 *   expect(await pageJob(page, 'analytics').get('clicks', 'buy')).toBe(1);
 * });
 * ```
 */
export const test: typeof base = /* @__PURE__ */ base.extend({
  // As part of the context, it comes before any hook or fixture that opens a page.
  context: async ({ context }, use) => {
    await exposeJobs(context);
    await use(context);
  },
});
