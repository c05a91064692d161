import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { temporaryFolder } from '../../support/jobs.js';
import { startNode } from '../../support/processes.js';
import { runBank, TABLES } from './bank.js';
import { eventually } from './follow.js';

/** A quarter of pgbench's smallest scale, for speed. */
export const ACCOUNTS = Number(process.env.ACCOUNTS ?? 25_000);
const KILLS = 20;
const IN_SNAPSHOT = 4;

/**
 * Kills the job of bank.js while `load` makes transfers, and restarts the server under it once. `load()` returns a
 * function that stops it. `between(kill)` is called while the job is down. Gives the last job, closed.
 */
export async function survivesKills(server, db, load, between) {
  const folder = temporaryFolder();
  let stopLoad = await load();
  onTestFinished(() => stopLoad());
  const outputs = [];
  for (let kill = 0; kill < KILLS; kill++) {
    const reads = kill < IN_SNAPSHOT ? 4 + kill : Infinity;
    const child = startNode(new URL('bank.js', import.meta.url), [db.url, folder, `${reads}`]);
    if (kill < IN_SNAPSHOT) await child.printed(new RegExp(`(read\n){${reads}}|wrong`));
    // Every third dies as it works off its backlog.
    else await child.printed(kill % 3 === 2 ? /update|wrong/ : /(balanced.*){3}|wrong/s);
    if (kill === KILLS / 2) {
      await server.restart(stopLoad);
      await db.reconnect();
      child.stdout = child.stdout.replaceAll('balanced', 'earlier');
      stopLoad = await load();
      await child.printed(/balanced|wrong/);
    }
    if (kill >= IN_SNAPSHOT) await sleep((kill * 37) % 150);
    const { code, stdout } = await child.kill();
    expect([code, stdout.match(/wrong.*/s)]).toEqual([null, null]);
    outputs.push(stdout);
    await between?.(kill);
  }
  expect(outputs.slice(0, IN_SNAPSHOT).filter((output) => output.includes('snapshotEnd'))).toEqual([]);
  await stopLoad();

  const reports = [];
  const job = runBank(db.url, folder, (line) => reports.push(line));
  onTestFinished(() => job.close());
  await eventually(() => expect(job.status.sources.db?.caughtUp).toBe(true));
  expect(reports.filter((line) => /wrong|snapshot/.test(line))).toEqual([]);
  for (const table of TABLES) {
    const selected = await db.sql(`SELECT * FROM ${table}`);
    const held = selected.map((row) => job.get(table, row[`${table.at('pgbench_'.length)}id`]));
    expect(
      held.find((row, index) => JSON.stringify(row) !== JSON.stringify(selected[index])),
    ).toBeUndefined();
    expect([held.includes(undefined), job.status.operators[table].keys]).toEqual([false, selected.length]);
  }
  await job.close();
  return job;
}
