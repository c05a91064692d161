// What holds for every database.
import { inspect } from 'node:util';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { filter, firstValueFrom } from 'rxjs';
import { fileStore } from 'tidemark/node';
import { expect, it, onTestFinished, vi } from 'vitest';
import { temporaryFolder } from '../../support/jobs.js';
import { freePort } from '../server.js';
import { eventually, follow } from './follow.js';
import { connect, numbers } from './support.js';

export const ITEMS = `CREATE TABLE items (id int PRIMARY KEY, name varchar(50));
  INSERT INTO items VALUES (1, 'one'), (2, 'two')`;

export const silenceWarnings = () => vi.spyOn(console, 'warn').mockImplementation(() => {});

export function followsTheContract(server) {
  async function followItems(options) {
    const db = await server.database(ITEMS);
    const run = follow(db, ['items'], options);
    await run.caughtUp();
    return { db, run };
  }

  it('has the whole snapshot when it has caught up, and then gives each transaction whole, with its time', async () => {
    const { db, run } = await followItems();
    expect([...run.rows.items.keys()]).toEqual(['1', '2']);
    const began = Date.now();
    await db.sql("BEGIN; INSERT INTO items VALUES (9, 'never'); ROLLBACK");
    await db.sql(`BEGIN; INSERT INTO items VALUES (3, 'three'); UPDATE items SET name = 'uno' WHERE id = 1;
      SAVEPOINT s; DELETE FROM items; ROLLBACK TO SAVEPOINT s; DELETE FROM items WHERE id = 2; COMMIT`);
    await run.matches('items');
    expect(run.transactions()).toEqual([['insert 3', 'update 1', 'delete 2']]);
    expect(run.changes.items.slice(3)).toEqual([
      { key: 1, before: { id: 1, name: 'one' }, after: { id: 1, name: 'uno' } },
      { key: 2, before: { id: 2, name: 'two' }, after: undefined },
    ]);
    expect(run.events.at(-1).time).toSatisfy((time) => time > began - 1100 && time <= Date.now());
    expect(run.job.get('items', 3)).toEqual({ id: 3, name: 'three' });
  });

  it('goes on after a restart with no gap, no repeat and no snapshot', async () => {
    const { db, run } = await followItems();
    await db.sql("INSERT INTO items VALUES (3, 'three')");
    await run.matches('items');
    await run.job.close();
    await db.sql("INSERT INTO items VALUES (4, 'four')");
    const next = run.again();
    await next.caughtUp();
    expect([next.transactions(), next.snapshots()]).toEqual([[['insert 4']], 0]);
  });

  it('joins the snapshot to the log exactly, however busy the server is', async () => {
    const db = await server.database(
      `CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT n, 0 FROM ${numbers(4)}`,
    );
    let isBusy = true;
    const writers = [1, 2, 3, 4].map(async (id) => {
      const client = await connect(db.url);
      while (isBusy) await client.sql(`BEGIN; UPDATE t SET n = n + 1 WHERE id = ${id}; COMMIT;`.repeat(10));
      await client.close();
    });
    onTestFinished(() => ((isBusy = false), Promise.all(writers)));
    for (let round = 0; round < 8; round++) {
      const run = follow(db, ['t']);
      await run.caughtUp();
      await run.until(() => expect(run.events.at(-1).changes[0].op).toBe('update'));
      await run.job.close();
      const changes = run.events.flatMap((event) => event.changes);
      const end = changes.findIndex(({ op }) => op === 'snapshotEnd');
      const counts = new Map(changes.slice(0, end).map(({ key, row }) => [key, row?.n]));
      for (const { key, row } of changes.slice(end + 1)) {
        expect(row.n).toBe(counts.get(key) + 1);
        counts.set(key, row.n);
      }
    }
  });

  it('moves a row whose primary key changes, and empties a table that is truncated', async () => {
    const { db, run } = await followItems();
    await db.sql('UPDATE items SET id = 7 WHERE id = 1');
    await run.matches('items');
    await db.sql("TRUNCATE TABLE items; INSERT INTO items VALUES (2, 'new')");
    await run.matches('items');
    expect(run.snapshots()).toBe(1);
  });

  it('keys by several columns in the order of the key, and keeps times apart that differ by a microsecond', async () => {
    const db = await server.database(`CREATE TABLE t (a int, b timestamp(6), c bigint, PRIMARY KEY (c, b, a));
      INSERT INTO t VALUES (1, '2026-03-01 10:00:00.000001', 5), (1, '2026-03-01 10:00:00.000002', 5)`);
    const run = follow(db, ['t']);
    await run.caughtUp();
    await db.sql("DELETE FROM t WHERE b = '2026-03-01 10:00:00.000001'");
    await run.until(() => expect([...run.rows.t.keys()]).toEqual(['5,2026-03-01 10:00:00.000002,1']));
    expect(run.changes.t.at(-1).key).toEqual([5n, '2026-03-01 10:00:00.000001', 1]);
  });

  it('gives old rows an added column, in one step and without emptying the table', async () => {
    const { db, run } = await followItems();
    await db.sql('ALTER TABLE items ADD COLUMN stock int DEFAULT 5');
    await run.matches('items');
    expect(run.changes.items.slice(2).map(({ before, after }) => [before.stock, after.stock])).toEqual([
      [undefined, 5],
      [undefined, 5],
    ]);
    await db.sql('ALTER TABLE items DROP COLUMN name; INSERT INTO items VALUES (3, 1)');
    await db.sql('ALTER TABLE items RENAME COLUMN stock TO amount; UPDATE items SET amount = 0 WHERE id = 1');
    await run.matches('items');
    await run.until(() => expect(run.transactions()).toEqual([['insert 3'], ['update 1']]));
  });

  it('follows what was altered, and a table that was added to the list, while it was stopped', async () => {
    const { db, run } = await followItems();
    await db.sql(
      'CREATE TABLE more (id int PRIMARY KEY); INSERT INTO more VALUES (1); DELETE FROM items WHERE id = 1',
    );
    await run.matches('items');
    await run.job.close();
    await db.sql('DELETE FROM items WHERE id = 2');
    await db.sql(
      "ALTER TABLE items ADD COLUMN stock int DEFAULT 5; INSERT INTO items VALUES (3, 'three', 1)",
    );
    const next = run.again({}, ['items', 'more']);
    await next.caughtUp();
    await db.sql('INSERT INTO more VALUES (2)');
    await next.matches('items');
    await next.matches('more');
    expect(next.transactions()).toEqual([['delete 2'], ['insert 3'], ['insert 2']]);
  });

  it('follows a table that takes the place of another', async () => {
    const { db, run } = await followItems();
    await run.job.close();
    await db.sql(`CREATE TABLE fresh (id int PRIMARY KEY, name varchar(50)); INSERT INTO fresh VALUES (5, 'five');
      DROP TABLE items; ALTER TABLE fresh RENAME TO items`);
    const next = run.again();
    await next.matches('items');
    await db.sql("INSERT INTO items VALUES (6, 'six')");
    await next.matches('items');
  });

  it('starts an interrupted snapshot again, without the rows that have gone meanwhile', async () => {
    const db = await server.database(
      `CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items SELECT n FROM ${numbers(30_000)}`,
    );
    const run = follow(db, ['items']);
    await firstValueFrom(run.db$.pipe(filter(({ changes }) => changes[0]?.op === 'read')));
    expect(run.job.status.sources.db.caughtUp).toBe(false);
    await run.job.close();
    expect(run.rows.items.size).toSatisfy((size) => size > 0 && size < 30_000);
    await db.sql(`DELETE FROM items WHERE id > 10 OR id = ${run.changes.items[0].key}`);
    await run.again().matches('items');
  });

  it('takes any name for a table or a column as text', async () => {
    const table = 'it\'s "a"; DROP `x`.y --';
    const quoted = `"${table.replaceAll('"', '""')}"`;
    const db = await server.database(`CREATE TABLE ${quoted} (id int PRIMARY KEY, "a"" \`b?" int, "Zoë" int);
      INSERT INTO ${quoted} VALUES (1, 2, 3)`);
    const run = follow(db, [table]);
    await run.caughtUp();
    await run.matches(table, quoted);
    await db.sql(`TRUNCATE ${quoted}; INSERT INTO ${quoted} VALUES (4, 5, 6)`);
    await run.matches(table, quoted);
  });

  it('keeps the pieces of a snapshot small when the rows are large', async () => {
    const type = server.url.startsWith('mysql') ? 'mediumtext' : 'text';
    const db = await server.database(`CREATE TABLE t (id int PRIMARY KEY, body ${type});
      INSERT INTO t SELECT n, repeat('x', 500000) FROM ${numbers(50)}`);
    const run = follow(db, ['t']);
    await run.caughtUp();
    expect(run.rows.t.size).toBe(50);
    expect(Math.max(...run.events.map(({ changes }) => changes.length))).toBeLessThan(10);
  });

  it('refuses a table without a primary key, a view and a missing table, and does them no harm', async () => {
    const db = await server.database(
      'CREATE TABLE t (a int); INSERT INTO t VALUES (1); CREATE VIEW v AS SELECT 1 AS a',
    );
    const problems = {
      t: /"t" has no primary key. Add one: ALTER TABLE/,
      v: /"v" is .*view/i,
      u: /no table "u"/,
    };
    for (const [table, message] of Object.entries(problems)) {
      const error = await follow(db, [table]).failure();
      expect(error).toMatchObject({ code: 'SOURCE_REFUSED', message: expect.stringMatching(message) });
    }
    await db.sql('UPDATE t SET a = 2');
  });

  it('reopens its connection after a restart of the server, and says so meanwhile', async () => {
    const warn = silenceWarnings();
    const { db, run } = await followItems();
    await server.restart(() =>
      eventually(() => expect(run.job.status.errors).toMatchObject([{ code: 'SOURCE_UNREACHABLE' }])),
    );
    await db.reconnect();
    await db.sql("INSERT INTO items VALUES (3, 'three')");
    await run.matches('items');
    expect([run.transactions(), run.snapshots(), run.job.status.errors]).toEqual([[['insert 3']], 1, []]);
    expect(warn).toHaveBeenCalledWith(expect.stringContaining('Trying again'));
  });

  it('never shows or stores a password', async () => {
    const warn = silenceWarnings();
    const folder = temporaryFolder();
    const { db, run } = await followItems({ store: fileStore(folder) });
    await run.job.checkpoint();
    const { password } = new URL(db.url);
    const changed = (parts) => Object.assign(new URL(db.url), parts).href;

    const refused = await follow(db, ['items'], { url: changed({ password: `${password}x` }) }).failure();
    expect(refused.code).toBe('SOURCE_REFUSED');
    const unreachable = follow(db, ['items'], { url: changed({ port: await freePort() }) });
    await eventually(() => expect(unreachable.job.status.errors).toHaveLength(1));
    const malformed = await follow(db, ['items'], { url: db.url.replace(/:\d+\//, ':port/') }).failure();

    const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const stored = files.map((file) => readFileSync(join(file.parentPath, file.name), 'utf8')).join();
    expect(stored).toContain('two');
    const seen = [refused, malformed, run.job.status, unreachable.job.status, warn.mock.calls];
    expect(inspect(seen, { depth: null, showHidden: true }) + stored).not.toContain(password);
  });
}
