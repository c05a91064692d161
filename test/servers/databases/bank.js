// The job that the kill tests run: `node bank.js URL FOLDER READS`. It prints each thing that must not happen.
// After that many pieces of a snapshot it stands still, so that a kill finds it there however late it comes.
import { fileURLToPath } from 'node:url';
import { createJob, groupRows, joinRows, sum, tableOf, toView } from 'tidemark';
import { fileStore } from 'tidemark/node';
import { changesOf } from './support.js';

export const TABLES = ['pgbench_accounts', 'pgbench_branches', 'pgbench_tellers'];

export function runBank(url, folder, report) {
  const job = createJob('bank', { store: fileStore(folder), checkpointEvery: '50ms' });
  const db$ = job.replayable('db', changesOf(url, TABLES));
  const [accounts$, branches$, tellers$] = TABLES.map((table) => db$.pipe(tableOf(table, { id: table })));
  const total = (column) =>
    groupRows(
      () => 'all',
      sum((row) => row[column]),
      { id: column },
    );
  const error = (cause) => report(`wrong: ${cause.stack}`);
  let isInSnapshot = false;

  db$.subscribe({
    next({ changes }) {
      const op = changes[0]?.op;
      if (op) report(op);
      if (op?.startsWith('snapshot')) isInSnapshot = op === 'snapshotStart';
    },
    error,
  });
  // Each transfer adds one to its branch's version, so a transaction that is lost or comes twice shows here.
  branches$.subscribe(({ before, after }) => {
    if (!isInSnapshot && after.version !== before.version + 1)
      report(`wrong: ${JSON.stringify([before, after])}`);
  });
  tellers$.subscribe({ error });
  accounts$
    .pipe(
      total('abalance'),
      joinRows(branches$.pipe(total('bbalance')), { left: () => 1, right: () => 1 }, (...sums) => sums, {
        id: 'both',
      }),
      toView({ id: 'sums' }),
    )
    .subscribe({
      next([row]) {
        if (!job.status.sources.db?.caughtUp) return;
        report(row.value[0] === row.value[1] ? 'balanced' : `wrong: sums ${row.value.join()}`);
      },
      error,
    });
  return job;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  let reads = Number(process.argv[4]);
  runBank(process.argv[2], process.argv[3], (line) => {
    console.log(line);
    if (line === 'read' && --reads === 0) process.kill(process.pid, 'SIGSTOP');
  });
}
