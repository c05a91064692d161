import { mysqlChanges } from 'tidemark/mysql';
import { postgresChanges } from 'tidemark/postgres';
import { expect, it } from 'vitest';

const tables = ['orders'];
const messageOf = (build) => {
  try {
    return void build();
  } catch (error) {
    return `${error.code} ${error.message}`;
  }
};

it.each([
  'postgres://ada:hunter2@127.0.0.1/shop',
  { connection: 'postgres://ada:hunter2/x@127.0.0.1/shop', tables },
  { connection: 'postgres://ada:hunter2#x@127.0.0.1/shop', tables },
  { connection: 'host=127.0.0.1 password=hunter2', tables },
  { connection: new URL('postgres://ada:hunter2@127.0.0.1/shop'), tables },
  { url: 'postgres://ada:hunter2@127.0.0.1/shop', tables },
])('refuses %j without showing the password', (options) => {
  for (const source of [postgresChanges, mysqlChanges]) {
    expect(messageOf(() => source(options))).toMatch(/^INVALID_OPTION \w+Changes: .*connection/);
    expect(messageOf(() => source(options))).not.toContain('hunter2');
  }
});

it('refuses a missing list of tables, and a slot that the server would not take', () => {
  const connection = { host: '127.0.0.1' };
  expect(() => mysqlChanges({ connection, tables: 'orders' })).toThrow('tables must be a list');
  expect(() => mysqlChanges({ connection, tables: [] })).toThrow('tables must be a list');
  expect(() => postgresChanges({ connection, tables, slot: 'my-shop' })).toThrow(
    'slot must be up to 63 lower-case',
  );
});
