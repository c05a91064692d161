// In Chromium, on IndexedDB: the length of a checkpoint's tasks, the time of a restore, and what a job costs.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { chromium } from '@playwright/test';
import { build } from 'esbuild';
import { launchOptions } from '../e2e/browser.js';
import { temporaryFolder } from './folder.js';
import { atMost, inTurns, median, printJobShares, printTable, quantile, speedRatio } from './measure.js';
import { workloads } from './workloads.js';

const entryPoints = [fileURLToPath(new URL('page.js', import.meta.url))];
const bundle = await build({ entryPoints, bundle: true, globalName: 'bench', tsconfigRaw: {}, write: false });
const server = createServer((_, response) => response.setHeader('content-type', 'text/html').end());
await once(server.listen(0, '127.0.0.1'), 'listening');

// A profile on disk, since an incognito one keeps IndexedDB in memory.
const context = await chromium.launchPersistentContext(temporaryFolder(), launchOptions);
const browser = context.browser();
const page = await context.newPage();
await page.goto(`http://127.0.0.1:${server.address().port}`);
await page.addScriptTag({ content: bundle.outputFiles[0].text });
const call = (name, argument) => page.evaluate(`bench.${name}(${argument})`);

/** The milliseconds of each task of the page that ran script, except those that pushed the input. */
function otherTasks(traceEvents) {
  const { pid, tid } = traceEvents.find(({ name }) => name === 'TimeStamp');
  const inPage = traceEvents.filter((event) => event.pid === pid && event.tid === tid);
  const tasks = [];
  for (const event of inPage.sort((a, b) => a.ts - b.ts || (b.dur ?? 0) - (a.dur ?? 0))) {
    const task = tasks.at(-1);
    if (task && event.ts <= task.end) task.names.add(event.name);
    else if (event.name === 'RunTask')
      tasks.push({ millis: event.dur / 1000, end: event.ts + event.dur, names: new Set() });
  }
  return tasks
    .filter(({ names }) => names.has('FunctionCall') && !names.has('TimeStamp'))
    .map((task) => task.millis);
}

await call('fill');
await browser.startTracing(page, {
  categories: ['devtools.timeline', 'disabled-by-default-devtools.timeline'],
});
const sizes = await call('stream', 60);
const tasks = otherTasks(JSON.parse(await browser.stopTracing()).traceEvents);
const compactions = sizes.filter((bytes) => bytes > 5 * median(sizes)).length;
assert.ok(compactions > 0);

const [restores, readings] = await inTurns(['restore', 'readAndParse'], 15, call);
assert.ok(restores.result > 0);
printTable('Chromium, 100,000 keys, 10,000 events a second for a minute', [
  {
    Figure: 'checkpoints, compactions and their tasks',
    Value: `${sizes.length}, ${compactions}, ${tasks.length}`,
  },
  { Figure: 'longest task, ms', Value: atMost(Math.max(...tasks), 50) },
  { Figure: '99th percentile, ms', Value: atMost(quantile(tasks, 0.99), 10) },
  { Figure: 'restore, ms', Value: median(restores.times) },
  { Figure: 'restore ÷ reading and parsing its JSON', Value: atMost(speedRatio(readings, restores), 3) },
]);

const system = await browser.newBrowserCDPSession();
async function cpuMillis() {
  const { processInfo } = await system.send('SystemInfo.getProcessInfo');
  return processInfo.reduce((total, { cpuTime }) => total + cpuTime * 1000, 0);
}
async function measureWay(index) {
  await page.requestGC();
  const before = await cpuMillis();
  const result = await call('runWay', index);
  return { millis: (await cpuMillis()) - before, result };
}
const ways = [...Array(3 * workloads.length).keys()];
printJobShares('IndexedDB', workloads, await inTurns(ways, 5, measureWay));

await context.close();
server.close();
