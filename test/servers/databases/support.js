// One interface to both kinds of database, for the tests and the benchmark.
import mysql from 'mysql2/promise';
import pg from 'pg';
import { mysqlChanges } from 'tidemark/mysql';
import { postgresChanges } from 'tidemark/postgres';

/** The source for a URL. A database's slot has its name. */
export function changesOf(connection, tables) {
  if (connection.startsWith('mysql')) return mysqlChanges({ connection, tables });
  return postgresChanges({ connection, tables, slot: connection.split('/').at(-1) });
}

/** `sql(text)` gives the rows of a query, and takes several statements too. */
export async function connect(url) {
  if (url.startsWith('mysql')) {
    const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
    connection.on('error', () => {});
    await connection.query("SET sql_mode = 'ANSI_QUOTES', time_zone = '+00:00'");
    return { sql: async (text) => (await connection.query(text))[0], close: () => connection.destroy() };
  }
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  return { sql: async (text) => (await client.query(text)).rows, close: () => client.end() };
}

let databases = 0;

/** Makes an empty database on a server. After a restart of that, call `reconnect`. */
export async function createDatabase(server) {
  const name = `db${++databases}`;
  const admin = await connect(server.url);
  await admin.sql(`CREATE DATABASE ${name}`);
  await admin.close();
  const url = Object.assign(new URL(server.url), { pathname: name }).href;
  const database = { name, url, reconnect: async () => Object.assign(database, await connect(url)) };
  return database.reconnect();
}

/** A subquery with the column `n`, from 1 to `count`, which both kinds understand. */
export function numbers(count) {
  const digits = `(SELECT 0 AS d${[1, 2, 3, 4, 5, 6, 7, 8, 9].map((d) => ` UNION ALL SELECT ${d}`).join('')})`;
  const places = Array.from(String(count - 1), (_, place) => place);
  const sum = places.map((place) => `p${place}.d * ${10 ** place}`).join(' + ');
  const from = places.map((place) => `${digits} p${place}`).join(', ');
  return `(SELECT 1 + ${sum} AS n FROM ${from} WHERE ${sum} < ${count}) numbers`;
}
