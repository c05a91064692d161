// One visitor of the analytics example. Each has a server, and so an origin with empty storage, of their own.
import { setTimeout } from 'node:timers/promises';
import { Results } from '../../examples/analytics/results.js';
import { serve } from '../durability/server.js';

export const EXITS = ['closes the tab', 'goes to another site'];

/**
 * Each stay is a page view, some clicks and a last one as the page goes. Resolves to how many events there were,
 * and how many events and visits the receiver's totals hold. A result is waited for `graceMillis` once its page has gone.
 */
export async function visit(browser, { exit, clicks, stays = 1, lingerMillis = 0, graceMillis = 5000 }) {
  const site = await serve();
  const held = () => {
    const results = new Results();
    for (const delivery of site.received) results.add(delivery);
    const { visits, ...totals } = results.totals();
    const counts = [...Object.values(totals.views), ...Object.values(totals.clicks)];
    return { visits, held: counts.reduce((sum, count) => sum + count, 0) };
  };
  let events = 0;
  for (let stay = 0; stay < stays; stay++) {
    const page = await browser.newPage();
    await page.goto(`${site.origin}/visitor`);
    await page.evaluate(async (count) => {
      await app.ready;
      for (let index = 0; index < count; index++) app.click(`button ${index % 3}`);
      document.addEventListener('visibilitychange', () => app.click('leave'), { once: true });
    }, clicks);
    events += clicks + 2;
    await setTimeout(lingerMillis);
    await (exit === 'closes the tab'
      ? page.close()
      : page.goto(site.origin.replace('127.0.0.1', 'localhost')));
    for (const end = Date.now() + graceMillis; held().held < events && Date.now() < end;)
      await setTimeout(20);
    if (exit !== 'closes the tab') await page.close();
  }
  site.close();
  return { events, ...held() };
}
