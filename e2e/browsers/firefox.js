// The Firefox on PATH, by WebDriver BiDi.
import { launch as launchBrowser } from 'puppeteer-core';
import { INSECURE_HOST, PATIENCE_MILLIS, requireOnPath } from '../browser.js';

export async function launch() {
  const browser = await launchBrowser({
    browser: 'firefox',
    executablePath: requireOnPath(['firefox-esr', 'firefox'], 'firefox-esr'),
    timeout: 2 * PATIENCE_MILLIS,
    extraPrefsFirefox: {
      'dom.allow_scripts_to_close_windows': true,
      'network.dns.localDomains': INSECURE_HOST,
    },
  });
  return {
    version: await browser.version(),
    reachesInsecureHost: true,
    async newPage() {
      const page = await browser.newPage();
      page.setDefaultTimeout(PATIENCE_MILLIS);
      return {
        goto: (url) => page.goto(url),
        reload: () => page.reload(),
        evaluate: (run, ...args) => page.evaluate(run, ...args),
        // Puppeteer's own `close` skips the writes at unload.
        async close() {
          const closed = new Promise((resolve) => page.once('close', resolve));
          await page.evaluate(() => void setTimeout(() => window.close()));
          await closed;
        },
      };
    },
    close: () => browser.close(),
  };
}
