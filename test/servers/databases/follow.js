import { createJob, memoryStore, tableOf } from 'tidemark';
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest';
import { observe } from '../../support/streams.js';
import { startServer } from '../server.js';
import { changesOf, createDatabase } from './support.js';

export const eventually = (check) => vi.waitFor(check, { interval: 20 });

/** Starts a server for a file of tests. `database(sql)` gives a test its own, set up by those statements. */
export function useServer(name) {
  const server = {
    async database(setup) {
      const database = await createDatabase(server);
      onTestFinished(() => database.close());
      await database.sql(setup);
      return database;
    },
  };
  beforeAll(async () => void Object.assign(server, await startServer(name)));
  afterAll(() => server.stop?.());
  return server;
}

/**
 * Runs a job with a `tableOf` for each table. `rows[table]` is what its changes add up to, and `changes[table]` lists
 * them. `again()` starts another job on the same store and adds to the same rows.
 */
export function follow(database, tables, options = {}) {
  const { source, store = memoryStore(), url = database.url, rows = {}, checkpointEvery = 20 } = options;
  const job = createJob('test', { store, checkpointEvery });
  onTestFinished(() => job.close().catch(() => {}));
  const db$ = job.replayable('db', source ?? changesOf(url, tables));
  const events = observe(db$);
  const changes = {};
  const mistakes = [];
  for (const table of tables) {
    const mirror = (rows[table] ??= new Map());
    changes[table] = [];
    db$.pipe(tableOf(table, { id: table, onGap: 'skip' })).subscribe({
      next(change) {
        changes[table].push(change);
        const id = String(change.key);
        if (mirror.has(id) !== (change.before !== undefined)) mistakes.push(change);
        if (change.after) mirror.set(id, change.after);
        else mirror.delete(id);
      },
      error: (error) => (events.error ??= error),
    });
  }
  const until = async (check) => {
    await eventually(() => events.error ?? check());
    if (events.error) throw events.error;
  };
  return {
    job,
    db$,
    rows,
    changes,
    until,
    /** Those from the log, as lists of `'op key'`. */
    transactions: () =>
      events.values
        .map((event) => event.changes.filter(({ op }) => ['insert', 'update', 'delete'].includes(op)))
        .filter((list) => list.length > 0)
        .map((list) => list.map(({ op, key }) => `${op} ${key}`)),
    events: events.values,
    snapshots: () => events.values.filter((event) => event.changes[0]?.op === 'snapshotStart').length,
    caughtUp: () => until(() => expect(job.status.sources.db?.caughtUp).toBe(true)),
    failure: () => eventually(() => (expect(events.error).toBeDefined(), events.error)),
    /** Waits until a table equals `SELECT`. */
    async matches(table, from = `"${table}"`) {
      const selected = await database.sql(`SELECT * FROM ${from} ORDER BY id`);
      await until(() => expect([...rows[table].values()].sort((a, b) => a.id - b.id)).toEqual(selected));
      expect(mistakes).toEqual([]);
    },
    again: (more, names = tables) => follow(database, names, { ...options, store, rows, ...more }),
  };
}
