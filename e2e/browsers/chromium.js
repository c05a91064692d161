// Chromium by Playwright, with its back/forward cache on.
import { chromium } from '@playwright/test';
import { lifelikeOptions } from '../browser.js';

export async function launch() {
  const browser = await chromium.launch(lifelikeOptions);
  const context = await browser.newContext();
  return {
    version: `Chromium ${browser.version()}`,
    reachesInsecureHost: true,
    async newPage() {
      const page = await context.newPage();
      return {
        goto: (url) => page.goto(url),
        reload: () => page.reload(),
        evaluate: (run, ...args) => page.evaluate(`(${run})(...${JSON.stringify(args)})`),
        // Without the option, Playwright skips the page's unload.
        close: () => Promise.all([page.waitForEvent('close'), page.close({ runBeforeUnload: true })]),
      };
    },
    close: () => browser.close(),
  };
}
