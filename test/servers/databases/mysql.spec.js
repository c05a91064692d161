import fc from 'fast-check';
import { mysqlChanges } from 'tidemark/mysql';
import { expect, it, onTestFinished } from 'vitest';
import { followsTheContract, ITEMS, silenceWarnings } from './contract.js';
import { eventually, follow, useServer } from './follow.js';
import { connect } from './support.js';
import { expectValues } from './types.js';

process.env.TZ = 'Asia/Kathmandu';
const server = useServer('mysql');

followsTheContract(server);

async function isMariaDb() {
  const admin = await connect(server.url);
  onTestFinished(admin.close);
  return /mariadb/i.test((await admin.sql('SELECT VERSION() AS version'))[0].version);
}

it('gives each type the same value from the snapshot and the log', async () => {
  const cases = [
    ['tinyint', '-128', -128],
    ['boolean', 'true', 1],
    ['year', '2026', 2026],
    ['year', '0', 0],
    ['smallint unsigned', '65535', 65535],
    ['mediumint', '-8388608', -8388608],
    ['int', '-2147483648', -2147483648],
    ['int unsigned', '4294967295', 4294967295],
    ['bigint', '-5', -5n],
    ['bigint', '-9223372036854775808', -9223372036854775808n],
    ['bigint unsigned', '18446744073709551615', 18446744073709551615n],
    ['decimal(30,4)', '-12345678901234567890.5', '-12345678901234567890.5000'],
    ['decimal(6,2) zerofill', '0.5', '0.50'],
    ['decimal(5,0)', '0', '0'],
    ['float', '1.1', 1.1],
    ['float', '16777215', 16777215],
    ['float(7,2)', '3.14', 3.14],
    ['double', '0.30000000000000004', 0.30000000000000004],
    ['char(5)', "'a '", 'a'],
    ['varchar(300)', "'\uFEFFnaïve 🌊'", '\uFEFFnaïve 🌊'],
    ['varchar(9) charset latin1', "'café €'", 'café €'],
    ['varchar(9) collate utf8mb4_bin', "'Bin'", 'Bin'],
    ['text', "''", ''],
    ['binary(3)', "x'01'", Uint8Array.of(1, 0, 0)],
    ['varbinary(3)', "x'00ff'", Uint8Array.of(0, 255)],
    ['blob', "x'ff'", Uint8Array.of(255)],
    ['bit(9)', "b'100000001'", Uint8Array.of(1, 1)],
    ["enum('a,b', 'é')", "'é'", 'é'],
    ["enum('a')", "'unknown'", ''],
    ["set('a', 'b', 'c')", "'c,a'", 'a,c'],
    ['json', '\'{"a": [1, null, 2.5, "é"], "b": 70000}\'', { a: [1, null, 2.5, 'é'], b: 70000 }],
    ['json', '\'"text"\'', 'text'],
    ['date', "'2026-03-01'", new Date('2026-03-01T00:00:00Z')],
    ['date', "'0000-00-00'", null],
    ['datetime', "'1000-01-01 10:00:00'", new Date('1000-01-01T10:00:00Z')],
    ['datetime(1)', "'2026-03-01 10:00:00.1'", new Date('2026-03-01T10:00:00.100Z')],
    ['timestamp(6) NULL', "'2026-03-01 10:00:00.123999'", new Date('2026-03-01T10:00:00.123Z')],
    ['timestamp NULL', '0', null],
    ['time', "'838:59:59'", '838:59:59'],
    ['time', "'-01:00:00'", '-01:00:00'],
    ['time(3)', "'-00:00:01.5'", '-00:00:01.500'],
  ];
  const mariaDb = [
    ['uuid', "'123e4567-e89b-12d3-a456-426655440000'", '123e4567-e89b-12d3-a456-426655440000'],
    ['inet6', "'2001:db8::'", '2001:db8::'],
  ];
  if (await isMariaDb()) cases.push(...mariaDb);
  await expectValues(server, cases);
  await expectValues(server, [['point', 'POINT(1, 2)', { x: 1, y: 2 }], ...cases]);
});

it('agrees with the snapshot on random times, decimals and floats', async () => {
  const part = (max) => fc.oneof(fc.constant(0), fc.constant(max), fc.nat(max));
  const time = fc
    .tuple(fc.constantFrom('', '-'), part(837), part(59), part(59), part(999_999))
    .map(([sign, h, m, s, micros]) => `'${sign}${h}:${m}:${s}.${String(micros).padStart(6, '0')}'`);
  const decimal = fc.bigInt(-(10n ** 20n), 10n ** 20n).map((digits) => `${digits} * 0.00000000001`);
  const float = fc.float({ noNaN: true, min: -(2 ** 100), max: 2 ** 100 }).map((value) => value + 0);
  const rows = fc.sample(fc.tuple(time, time, time, time, decimal, float, float), 300);
  const insert = (from) =>
    `INSERT INTO t VALUES ${rows.map((row, index) => `(${from + index}, ${row.join()})`).join()}`;
  const db =
    await server.database(`CREATE TABLE t (id int PRIMARY KEY, a time, b time(1), c time(4), d time(6),
    e decimal(25,11), f float, g double); ${insert(0)}`);
  const run = follow(db, ['t']);
  await run.caughtUp();
  await db.sql(insert(300));
  await run.until(() => expect(run.rows.t.size).toBe(600));
  const values = [...run.rows.t.values()].map((row) => Object.values(row).slice(1));
  expect(values.slice(300)).toEqual(values.slice(0, 300));
});

it.each([
  ['decimalNumbers in a URL', (uri) => `${uri}${uri.includes('?') ? '&' : '?'}decimalNumbers=true`],
  [
    'typeCast',
    (uri) => ({ uri, typeCast: (field, next) => (field.type === 'BIT' ? !!field.buffer() : next()) }),
  ],
  ['rowsAsArray', (uri) => ({ uri, rowsAsArray: true })],
  ['nestTables', (uri) => ({ uri, nestTables: true })],
])("gives the same values with an application's %s", async (_, connectionOf) => {
  const db = await server.database(
    'CREATE TABLE t (id int PRIMARY KEY, d decimal(3,2), b bit(1)); INSERT INTO t VALUES (1, 1.5, 1)',
  );
  const run = follow(db, ['t'], {
    source: mysqlChanges({ connection: connectionOf(db.url), tables: ['t'] }),
  });
  await run.caughtUp();
  await db.sql('INSERT INTO t VALUES (2, 1.5, 1)');
  await run.until(() => expect(run.rows.t.size).toBe(2));
  expect([...run.rows.t.values()]).toEqual([1, 2].map((id) => ({ id, d: '1.50', b: Uint8Array.of(1) })));
});

it('has generated and invisible columns from both', async () => {
  const db =
    await server.database(`CREATE TABLE t (id int PRIMARY KEY, a int AS (2 * id) VIRTUAL, b int AS (3 * id) STORED,
    c int DEFAULT 4 INVISIBLE); INSERT INTO t (id) VALUES (1)`);
  const run = follow(db, ['t']);
  await run.caughtUp();
  await db.sql('INSERT INTO t (id) VALUES (2)');
  await run.matches('t', '(SELECT id, a, b, c FROM t) columns');
});

it('moves on through rotations while quiet, so that old logs can be purged, and names the cure for one that it needed', async () => {
  const db = await server.database(ITEMS);
  const rotate = async () => (await db.sql('FLUSH BINARY LOGS; SHOW BINARY LOGS'))[1].at(-1).Log_name;
  const purge = (file) =>
    eventually(async () =>
      expect((await db.sql(`PURGE BINARY LOGS TO '${file}'; SHOW BINARY LOGS`))[1]).toHaveLength(1),
    );
  const run = follow(db, ['items']);
  await run.caughtUp();
  const file = await rotate();
  await run.until(() => expect(run.job.status.sources.db.committed.position).toContain(file));
  await run.job.close();
  await purge(file);
  await db.sql('DELETE FROM items WHERE id = 1');
  const next = run.again();
  await next.matches('items');

  await next.job.close();
  await purge(await rotate());
  expect(await run.again().failure()).toMatchObject({
    code: 'SOURCE_GAP',
    message: expect.stringMatching(/has been purged.*job\.reset\(\)/),
  });
});

it.each(["SET binlog_format = 'STATEMENT'", "SET binlog_row_image = 'MINIMAL'"])(
  'reads the tables again after a session with %s',
  async (setting) => {
    silenceWarnings();
    const db = await server.database(ITEMS);
    const run = follow(db, ['items']);
    await run.caughtUp();
    await db.sql(`${setting}; UPDATE items SET id = 3 WHERE id = 1`);
    await run.matches('items');
    expect(run.changes.items.map(({ after }) => after?.name)).toEqual(['one', 'two', undefined, 'one']);
  },
);

it('is not disturbed by other tables, or by one of the same name in another database', async () => {
  const [db, other] = [await server.database(ITEMS), await server.database(ITEMS)];
  const run = follow(db, ['items']);
  await run.caughtUp();
  await other.sql('DELETE FROM items WHERE id = 2; TRUNCATE items; ALTER TABLE items ADD n int');
  await db.sql(
    'CREATE TABLE plain (n int) ENGINE = MyISAM; INSERT INTO plain VALUES (1); DELETE FROM items WHERE id = 1',
  );
  await run.matches('items');
  expect([run.transactions(), run.snapshots()]).toEqual([[['delete 1']], 1]);
});

it('reopens a connection that is killed', async () => {
  silenceWarnings();
  const db = await server.database(ITEMS);
  const run = follow(db, ['items']);
  await run.caughtUp();
  const dump = () =>
    db.sql(
      `SELECT id AS id FROM information_schema.processlist WHERE db = DATABASE() AND command = 'Binlog Dump'`,
    );
  await eventually(async () => expect(await dump()).toHaveLength(1));
  await db.sql(`KILL ${(await dump())[0].id}; DELETE FROM items WHERE id = 1`);
  await run.matches('items');
});

it('refuses a two-phase XA transaction, whose rows are logged before its fate is known', async () => {
  const db = await server.database(ITEMS);
  const run = follow(db, ['items']);
  await run.caughtUp();
  await db.sql("XA START 'a'; DELETE FROM items WHERE id = 1; XA END 'a'; XA COMMIT 'a' ONE PHASE");
  await run.matches('items');
  await db.sql("XA START 'b'; DELETE FROM items; XA END 'b'; XA PREPARE 'b'; XA ROLLBACK 'b'");
  expect((await run.failure()).message).toContain('XA');
  expect(run.rows.items.size).toBe(1);
});

it('warns of a foreign key that cascades', async () => {
  const warn = silenceWarnings();
  const db = await server.database(`${ITEMS}; CREATE TABLE parts (id int PRIMARY KEY, item int,
    CONSTRAINT owner FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE)`);
  await follow(db, ['items', 'parts']).caughtUp();
  expect(warn.mock.calls).toEqual([[expect.stringContaining('foreign key "owner" does to "parts"')]]);
});

it('needs only the privileges that the manual lists', async () => {
  const needed = (await isMariaDb()) ? 'BINLOG MONITOR' : 'REPLICATION CLIENT, RELOAD';
  const db = await server.database(`${ITEMS}; CREATE USER reader IDENTIFIED BY 'p@ss/word';
    GRANT SELECT ON items TO reader; GRANT REPLICATION SLAVE, ${needed} ON *.* TO reader;
    ALTER TABLE items ADD tags json; UPDATE items SET tags = '[1]'`);
  const run = follow(db, ['items'], { url: db.url.replace(/\/\/.*@/, '//reader:p%40ss%2Fword@') });
  await run.caughtUp();
  await db.sql('UPDATE items SET id = 3 WHERE id = 1');
  await run.until(() => expect(run.rows.items.get('3')).toEqual({ id: 3, name: 'one', tags: [1] }));
});

it("names the privilege to see the log's position", async () => {
  const db = await server.database(`${ITEMS}; CREATE USER blind IDENTIFIED BY 'secret';
    GRANT SELECT, RELOAD, REPLICATION SLAVE ON *.* TO blind`);
  const url = db.url.replace(/\/\/.*@/, '//blind:secret@');
  expect((await follow(db, ['items'], { url }).failure()).message).toMatch(
    /BINLOG MONITOR|REPLICATION CLIENT/,
  );
});

it('names each setting of the server that is wrong', async () => {
  const db = await server.database(`${ITEMS}; SET GLOBAL binlog_row_metadata = 'MINIMAL'`);
  onTestFinished(() => db.sql("SET GLOBAL binlog_row_metadata = 'FULL'"));
  expect(await follow(db, ['items']).failure()).toMatchObject({
    code: 'SOURCE_REFUSED',
    message: expect.stringContaining('binlog_row_metadata is MINIMAL. Put binlog_row_metadata=FULL'),
  });
});
