// The NASA log, and then a join and two tables, over six partitions and three workers to which everything happens.
// `-- ROUNDS` repeats the steps.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasData, madeUpRequests, readEvents } from '../../support/data.js';
import { startServer } from '../server.js';
import { chaos } from './chaos.js';
import { connect } from './client.js';
import { recordsOf } from './requests.js';
import { madeUpRecords } from './shop.js';

const ROUND = [
  'kill before a commit',
  'pause before a commit',
  'add',
  'kill after a commit',
  'restart the broker',
  'remove',
  'kill',
];

if (!hasData) console.log('The NASA log is not in ../shared/data, so a made-up one stands in for it.');
const requests = hasData ? readEvents('nasa-http') : madeUpRequests(30_000);
const steps = Array.from({ length: Number(process.argv[2] ?? 2) }, () => ROUND).flat();
const folder = mkdtempSync(join(tmpdir(), 'tidemark-workers-'));
const server = await startServer('kafka');
const kafka = { ...server, ...connect(server.url) };
try {
  for (const [scenario, records] of Object.entries({
    requests: recordsOf(requests, 6),
    shop: madeUpRecords(3000, 6),
  })) {
    const run = { kafka, scenario, records, partitions: 6, workers: 3, steps, folder, log: console.log };
    const results = await chaos(run);
    console.log(
      `${scenario}: ${records.length} records, ${steps.length} disturbances, ${results} results, each once.`,
    );
  }
} finally {
  await kafka.close();
  await server.stop();
  rmSync(folder, { recursive: true });
}
