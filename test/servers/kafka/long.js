// The NASA log over six partitions and three workers, to which everything happens. `-- ROUNDS` repeats the steps.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasData, madeUpRequests, readEvents } from '../../support/data.js';
import { startServer } from '../server.js';
import { chaos } from './chaos.js';
import { connect } from './client.js';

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
  const results = await chaos({
    kafka,
    requests,
    partitions: 6,
    workers: 3,
    steps,
    folder,
    log: console.log,
  });
  console.log(
    `${requests.length} requests, ${steps.length} disturbances: the ${results} results of one process, each once.`,
  );
} finally {
  await kafka.close();
  await server.stop();
  rmSync(folder, { recursive: true });
}
