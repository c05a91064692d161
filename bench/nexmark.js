// NEXMark's 23 queries, each in a job on files. docs/nexmark.md has the method, and EVENTS, QUERIES and FLINK.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { filter, firstValueFrom } from 'rxjs';
import { fileStore } from 'tidemark/node';
import { temporaryFolder } from './folder.js';
import { printTable } from './measure.js';
import { assertSameRows, finalRows } from './nexmark/answer.js';
import { runOnFlink } from './nexmark/flink.js';
import { generate } from './nexmark/generator.js';
import { QUERIES, runQuery } from './nexmark/job.js';
import { naiveRows } from './nexmark/naive.js';

const EVENTS = Number(process.env.EVENTS ?? 600_000);
const names = process.env.QUERIES?.split(',') ?? QUERIES;
if (!names.every((name) => QUERIES.includes(name)) || !(Number.isInteger(EVENTS) && EVENTS >= 10_000)) {
  console.error(
    'QUERIES is a list from q0 to q22, as in QUERIES=q5,q7, and EVENTS a whole number from 10000.',
  );
  process.exit(2);
}

/**
 * The answers are checked over one stage, a timed run warms up on its first, and each ends in a checkpoint.
 * Checkpoints by the clock would be more work on a busy machine than on a quiet one.
 */
const STAGE = Math.min(100_000, Math.floor(EVENTS / 2));
const input = generate({ count: EVENTS });
const sample = { ...input, events: input.events.slice(0, STAGE) };
const scratch = join(temporaryFolder(), 'run');

function freshFolders() {
  rmSync(scratch, { recursive: true, force: true });
  return { store: fileStore(join(scratch, 'state')), folder: join(scratch, 'output') };
}

async function rowsOf(name) {
  const results = [];
  const folders = freshFolders();
  await runQuery(name, sample, { ...folders, onResult: (result) => results.push(result) });
  return finalRows(name, results, folders.folder);
}

/** Until then q13 would hold its bids. No other query reads that source. */
const hasSideTable = ({ sources }) => sources.side?.caughtUp !== false;

async function measure(name) {
  let results = 0;
  let start;
  const committed = new Set();
  const folders = freshFolders();
  globalThis.gc();
  await runQuery(name, input, {
    ...folders,
    onResult: () => results++,
    onEvent(offset, job) {
      if (offset === 0) return firstValueFrom(job.status$.pipe(filter(hasSideTable)));
      if (offset % STAGE !== 0) return undefined;
      start ??= process.cpuUsage();
      // Events wait for it, or it might be merged with the next.
      return job.checkpoint().then(() => committed.add(job.status.sources.events.committed));
    },
  });
  const { user, system } = process.cpuUsage(start);
  assert.equal(committed.size + 1, Math.ceil(EVENTS / STAGE), `${name}: checkpoints`);
  return { results, millis: (user + system) / 1000 };
}

const flinkOf = process.env.FLINK && (await runOnFlink(names, input.events, STAGE));
const rateOf = ({ millis }) => (EVENTS - STAGE) / millis;
const table = [];
for (const name of names) {
  const expected = naiveRows(name, sample);
  const flink = flinkOf && flinkOf(name);
  assertSameRows(name, await rowsOf(name), expected);
  if (flink) assertSameRows(`${name} on Flink`, flink.rows, expected);
  const ours = await measure(name);
  table.push({
    Query: name,
    'Rows checked': expected.length,
    Results: ours.results,
    Tidemark: rateOf(ours),
    ...(flinkOf && {
      Flink: flink ? rateOf(flink) : '',
      'Times as fast': flink ? flink.millis / ours.millis : '',
    }),
  });
}
printTable(`NEXMark over ${EVENTS.toLocaleString('en')} events: thousands of events per CPU second`, table);
