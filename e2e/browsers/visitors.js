// Visitors who act for a moment, leave and never return: how much of that reaches the receiver?
// Usage: node e2e/browsers/visitors.js [visitors] [browser…]. It fails if Chromium loses an event, or any counts twice.
import { launch, NAMES } from './launch.js';
import { EXITS, visit } from './visit.js';

const [visitors = 100, ...names] = process.argv.slice(2);
if (!(visitors >= EXITS.length)) throw new Error(`Give a number of visitors, 2 or more. Got ${visitors}.`);

const rows = [];
for (const name of names.length > 0 ? names : NAMES) {
  const browser = await launch(name);
  for (const exit of EXITS) {
    const row = { browser: browser.version, exit, visitors: 0, events: 0, held: 0 };
    for (; row.visitors < visitors / EXITS.length; row.visitors++) {
      // Some leave before their first checkpoint, some amid it and some after it.
      const lingerMillis = [0, 50, 300, 1000, 1200][row.visitors % 5];
      const { events, held } = await visit(browser, { exit, clicks: 1 + (row.visitors % 7), lingerMillis });
      if (held > events || (held < events && name === 'chromium')) process.exitCode = 1;
      row.events += events;
      row.held += held;
    }
    rows.push({ ...row, share: `${((100 * row.held) / row.events).toFixed(1)}%` });
  }
  await browser.close();
}
console.table(rows);
