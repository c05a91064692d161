import { postgresChanges } from 'tidemark/postgres';
import { expect, it } from 'vitest';
import { startServer } from '../server.js';
import { followsTheContract, ITEMS, silenceWarnings } from './contract.js';
import { eventually, follow, useServer } from './follow.js';
import { expectValues } from './types.js';

process.env.TZ = 'Asia/Kathmandu';
const server = useServer('postgres');

followsTheContract(server);

it('gives each type the same value from the snapshot and the log, whatever the defaults are', () => {
  const cases = [
    ['smallint', '-32768', -32768],
    ['int', '2147483647', 2147483647],
    ['bigint', '1234567890123456701', 1234567890123456701n],
    ['bigint', '-1', -1n],
    ['numeric(30,4)', '12345678901234567890.5', '12345678901234567890.5000'],
    ['real', '1.1', 1.1],
    ['float8', '0.30000000000000004', 0.30000000000000004],
    ['float8', "'-Infinity'", -Infinity],
    ['float8', "'NaN'", NaN],
    ['boolean', 'false', false],
    ['text', "'naïve 🌊 \"\\'", 'naïve 🌊 "\\'],
    ['text', "''", ''],
    ['text', "'\uFEFFid\uFEFF'", '\uFEFFid\uFEFF'],
    ['char(3)', "'a'", 'a  '],
    ['uuid', "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
    ['bytea', "'\\x00ff'", Uint8Array.of(0, 255)],
    ['json', '\'{"a": [1, null]}\'', { a: [1, null] }],
    ['jsonb', '\'"text"\'', 'text'],
    ['date', "'2026-03-01'", new Date('2026-03-01T00:00:00Z')],
    ['date', "'0044-03-15 BC'", new Date('-000043-03-15T00:00:00Z')],
    ['date', "'0044-03-15'", new Date('0044-03-15T00:00:00Z')],
    ['timestamptz', "'12026-03-01 10:00:00.05+00'", new Date('+012026-03-01T10:00:00.050Z')],
    ['timestamp', "'2026-03-01 10:00:00.1'", new Date('2026-03-01T10:00:00.100Z')],
    ['timestamptz', "'2026-03-01 10:00:00.123999+01'", new Date('2026-03-01T09:00:00.123Z')],
    ['timestamptz', "'infinity'", new Date(8.64e15)],
    ['time', "'10:00:00.5'", '10:00:00.5'],
    ['interval', "'1 day 2 hours'", '1 day 02:00:00'],
    ['inet', "'10.0.0.1/8'", '10.0.0.1/8'],
    ['bit(3)', "B'101'", '101'],
    ['point', "'(1,2)'", '(1,2)'],
    ['int4range', "'[1,5]'", '[1,6)'],
    ['mood', "'calm'", 'calm'],
    ['amount', '5', 5n],
    [
      'int[]',
      "'{{1,2},{3,NULL}}'",
      [
        [1, 2],
        [3, null],
      ],
    ],
    ['text[]', "ARRAY['a,b', 'NULL', NULL, '\"']", ['a,b', 'NULL', null, '"']],
    ['numeric[]', "'{0.10}'", ['0.10']],
    ['amount[]', "'{7}'", [7n]],
    ['mood[]', "'{}'", []],
    ['timestamptz[]', "ARRAY['2026-03-01 10:00+00'::timestamptz]", [new Date('2026-03-01T10:00:00Z')]],
  ];
  const defaults = [
    "DateStyle = 'German'",
    "TimeZone = 'Asia/Tokyo'",
    'bytea_output = escape',
    'extra_float_digits = 0',
  ];
  const alter = defaults.map(
    (setting) => `EXECUTE format($f$ALTER DATABASE %I SET ${setting}$f$, current_database());`,
  );
  const setup = `CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN amount AS bigint; DO $$BEGIN ${alter.join('')} END$$`;
  return expectValues(server, cases, setup);
});

it.each(['DEFAULT', 'FULL'])(
  'keeps a large value that an update leaves out, with REPLICA IDENTITY %s',
  async (identity) => {
    const db = await server.database(`CREATE TABLE t (id int PRIMARY KEY, n int, body text);
    ALTER TABLE t ALTER body SET STORAGE EXTERNAL, REPLICA IDENTITY ${identity}; INSERT INTO t VALUES (1, 0, repeat('x', 50000))`);
    const run = follow(db, ['t']);
    await run.caughtUp();
    await run.job.close();
    const next = run.again();
    await db.sql('UPDATE t SET n = 1; UPDATE t SET id = 2');
    await next.matches('t');
    const unchanged = next.events.flatMap(({ changes }) =>
      changes.flatMap((change) => change.unchanged ?? []),
    );
    expect(unchanged).toEqual(identity === 'FULL' ? [] : ['body', 'body']);
    await db.sql('DELETE FROM t');
    await next.matches('t');
  },
);

it('follows a partitioned table in another schema, also when a partition is dropped', async () => {
  const db =
    await server.database(`CREATE SCHEMA s; CREATE TABLE s.t (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF s.t FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF s.t DEFAULT;
    INSERT INTO s.t VALUES (1), (2), (11)`);
  const run = follow(db, ['s.t']);
  await run.caughtUp();
  await db.sql('UPDATE s.t SET id = 12 WHERE id = 1');
  await run.matches('s.t', 's.t');
  await db.sql('DROP TABLE low');
  await run.matches('s.t', 's.t');
});

const PARTED = `CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);
  CREATE TABLE part PARTITION OF t DEFAULT; INSERT INTO t VALUES (1)`;

/** Expects a refusal that ends in a statement, runs that, and then follows one table through an update. */
async function expectCure(db, tables, message, table) {
  const error = await follow(db, tables).failure();
  expect(error).toMatchObject({ code: 'SOURCE_REFUSED', message: expect.stringContaining(message) });
  await db.sql(/run: (.*)/i.exec(error.message)[1]);
  const run = follow(db, [table]);
  await run.caughtUp();
  await db.sql('UPDATE t SET id = 2');
  await run.matches(table);
}

it('refuses a partition whose changes come under the name of its parent', async () => {
  await expectCure(await server.database(PARTED), ['t', 'part'], '"part" is a partition of t', 'part');
});

it.each(['SET UNLOGGED', 'REPLICA IDENTITY NOTHING'])(
  'refuses a table with a partition that has %s',
  async (harm) => {
    await expectCure(
      await server.database(`${PARTED}; ALTER TABLE part ${harm}`),
      ['t'],
      'has a partition',
      't',
    );
  },
);

it('follows a column that is rewritten in the same type, and takes no snapshot for upkeep', async () => {
  const db = await server.database(ITEMS);
  const run = follow(db, ['items']);
  await run.caughtUp();
  await db.sql('ALTER TABLE items ALTER name TYPE varchar(50) USING upper(name)');
  await run.matches('items');
  await run.job.close();
  for (const upkeep of ['CREATE INDEX ON items (name)', 'VACUUM FULL ANALYZE', 'VACUUM FREEZE'])
    await db.sql(upkeep);
  const next = run.again();
  await next.caughtUp();
  expect(next.snapshots()).toBe(0);
});

it("is not cut off by the server's or the driver's timeouts", async () => {
  const warn = silenceWarnings();
  const db = await server.database(ITEMS);
  await db.sql(`ALTER DATABASE ${db.name} SET idle_session_timeout = 4000`);
  const connection = { connectionString: db.url, query_timeout: 4000 };
  const run = follow(db, ['items'], {
    source: postgresChanges({ connection, tables: ['items'], slot: db.name }),
  });
  await run.caughtUp();
  await db.sql("SELECT pg_sleep(5); INSERT INTO items VALUES (3, 'three')");
  await run.matches('items');
  expect(warn).not.toHaveBeenCalled();
});

it('leaves a generated column out of the snapshot, as the log does', async () => {
  const db =
    await server.database(`CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) STORED);
    INSERT INTO t VALUES (1)`);
  const run = follow(db, ['t']);
  await run.caughtUp();
  await db.sql('INSERT INTO t VALUES (2)');
  await run.matches('t', '(SELECT id FROM t) ids');
});

const releasedPast = async (db, position) =>
  Number(
    (
      await db.sql(
        `SELECT confirmed_flush_lsn - '${position}' AS bytes FROM pg_replication_slots WHERE slot_name = '${db.name}'`,
      )
    )[0].bytes,
  );

it('acknowledges exactly what a checkpoint holds, the last one too', async () => {
  const db = await server.database(ITEMS);
  const run = follow(db, ['items'], { checkpointEvery: Infinity });
  const committed = () => run.job.status.sources.db.committed.position;
  await run.caughtUp();
  await run.job.checkpoint();
  const first = committed();
  await db.sql("INSERT INTO items VALUES (3, 'three')");
  await run.matches('items');
  const replied = async () => (await db.sql('SELECT max(reply_time) AS at FROM pg_stat_replication'))[0].at;
  const before = await replied();
  await eventually(async () => expect(await replied()).not.toEqual(before));
  expect(await releasedPast(db, first)).toBe(0);

  await run.job.close();
  expect(committed()).not.toBe(first);
  await expect.poll(() => releasedPast(db, committed())).toBe(0);
});

it('keeps its slot moving while only other tables change', async () => {
  const db = await server.database(`${ITEMS}; CREATE TABLE other (n int)`);
  await follow(db, ['items']).caughtUp();
  await db.sql('INSERT INTO other SELECT generate_series(1, 1000)');
  const [{ at }] = await db.sql('SELECT pg_current_wal_flush_lsn() AS at');
  await eventually(async () => expect(await releasedPast(db, at)).toBeGreaterThanOrEqual(0));
});

it.each([
  ['dropped', (name) => `SELECT pg_drop_replication_slot('${name}')`, /slot "db\d+" has been dropped/],
  [
    'read by another',
    (name) => `SELECT pg_replication_slot_advance('${name}', pg_current_wal_lsn())`,
    /is past the stored/,
  ],
  ['without its publication', (name) => `DROP PUBLICATION ${name}`, /publication "db\d+" has been dropped/],
])('names the cure for a slot that is %s, and the cure works', async (_, harm, message) => {
  const db = await server.database(ITEMS);
  const run = follow(db, ['items']);
  await run.caughtUp();
  await run.job.close();
  await db.sql('DELETE FROM items WHERE id = 1');
  await eventually(() => db.sql(harm(db.name)));
  const refused = run.again();
  const error = await refused.failure();
  expect(error).toMatchObject({ code: 'SOURCE_GAP', message: expect.stringMatching(message) });
  expect(error.message).toContain('job.reset()');

  await refused.job.reset();
  await refused.job.close();
  const cured = run.again({ rows: {} });
  await cured.caughtUp();
  await db.sql("INSERT INTO items VALUES (3, 'three')");
  await cured.matches('items');
});

it('waits for a slot that another job is reading', async () => {
  const warn = silenceWarnings();
  const db = await server.database(ITEMS);
  await follow(db, ['items']).caughtUp();
  follow(db, ['items']);
  await eventually(() => expect(warn).toHaveBeenCalledWith(expect.stringMatching(/slot "db\d+" is active/)));
});

it('needs only REPLICATION and SELECT once the owner has made the publication', async () => {
  const db = await server.database(
    `${ITEMS}; CREATE ROLE reader LOGIN REPLICATION PASSWORD 'p@ss/word'; GRANT SELECT ON items TO reader`,
  );
  const url = db.url.replace(/\/\/.*@/, '//reader:p%40ss%2Fword@');
  const { message } = await follow(db, ['items'], { url }).failure();
  await db.sql(/owner run: (.*)/.exec(message)[1]);
  const run = follow(db, ['items'], { url });
  await run.caughtUp();
  await db.sql('DELETE FROM items WHERE id = 1');
  await run.matches('items');
});

it('refuses a table whose key is not logged', async () => {
  const db = await server.database(`${ITEMS}; ALTER TABLE items REPLICA IDENTITY NOTHING`);
  expect((await follow(db, ['items']).failure()).message).toContain('REPLICA IDENTITY DEFAULT');
});

it('refuses a server without wal_level = logical', async ({ onTestFinished }) => {
  const plain = await startServer('postgres', { settings: { wal_level: 'replica' } });
  onTestFinished(plain.stop);
  expect(await follow(plain, ['items']).failure()).toMatchObject({
    code: 'SOURCE_REFUSED',
    message: expect.stringContaining('ALTER SYSTEM SET wal_level = logical'),
  });
});
