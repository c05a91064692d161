import { expect } from 'vitest';
import { follow } from './follow.js';

/**
 * Each case is a column's type, a literal and the value that it must give: from the snapshot, from an insert and from
 * an update. A row of nulls is tried too.
 */
export async function expectValues(server, cases, setup = 'SELECT 1') {
  const names = cases.map(([type], index) => `${index} ${type}`.slice(0, 40).trim());
  const definitions = cases.map(([type], index) => `"${names[index]}" ${type}`);
  const insert = (id) => `INSERT INTO t VALUES (${id}, 0, ${cases.map(([, literal]) => literal).join()})`;
  const db = await server.database(setup);
  await db.sql(
    `CREATE TABLE t (id int PRIMARY KEY, n int, ${definitions.join()}); ${insert(1)}; INSERT INTO t (id) VALUES (2)`,
  );
  const run = follow(db, ['t']);
  await run.caughtUp();
  await db.sql(`${insert(3)}; INSERT INTO t (id) VALUES (4); UPDATE t SET n = 1 WHERE id = 1`);
  await run.until(() => expect(run.changes.t).toHaveLength(5));

  const values = Object.fromEntries(cases.map(([, , value], index) => [names[index], value]));
  const nulls = Object.fromEntries(names.map((name) => [name, null]));
  const expected = [
    { id: 1, n: 0, ...values },
    { id: 2, n: null, ...nulls },
    { id: 3, n: 0, ...values },
    { id: 4, n: null, ...nulls },
    { id: 1, n: 1, ...values },
  ];
  expected.forEach((row, index) => expect(run.changes.t[index].after).toStrictEqual(row));
  expect(run.snapshots()).toBe(1);
  await run.job.checkpoint();
}
