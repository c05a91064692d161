import { setTimeout as sleep } from 'node:timers/promises';
import { it } from 'vitest';
import { useServer } from './follow.js';
import { ACCOUNTS, survivesKills } from './kills.js';
import { connect, numbers } from './support.js';

const server = useServer('mysql');

it('stays exact under transfers, through 20 kills, rotations of the log and a restart of the server', async () => {
  const db = await server.database(`
    CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, abalance int); INSERT INTO pgbench_accounts SELECT n, 0 FROM ${numbers(ACCOUNTS)};
    CREATE TABLE pgbench_tellers (tid int PRIMARY KEY, tbalance int); INSERT INTO pgbench_tellers SELECT n, 0 FROM ${numbers(10)};
    CREATE TABLE pgbench_branches (bid int PRIMARY KEY, bbalance int, version int); INSERT INTO pgbench_branches VALUES (1, 0, 0), (2, 0, 0)`);
  let transfers = 0;

  async function transfer(client) {
    const n = ++transfers;
    const amount = (n % 199) - 90;
    await client.sql(`BEGIN;
      UPDATE pgbench_accounts SET abalance = abalance + ${amount} WHERE aid = ${1 + ((n * 7919) % ACCOUNTS)};
      UPDATE pgbench_tellers SET tbalance = tbalance + ${amount} WHERE tid = ${1 + (n % 10)};
      UPDATE pgbench_branches SET bbalance = bbalance + ${amount}, version = version + 1 WHERE bid = ${1 + (n % 2)};
      COMMIT`);
    if (n % 500 === 0) await client.sql('FLUSH BINARY LOGS');
  }

  async function load() {
    let isStopped = false;
    const clients = await Promise.all([1, 2, 3, 4].map(() => connect(db.url)));
    // The restart of the server ends them with an error.
    const ended = Promise.allSettled(
      clients.map(async (client) => {
        while (!isStopped) await Promise.all([transfer(client), sleep(60)]);
        await client.close();
      }),
    );
    return () => ((isStopped = true), ended);
  }

  await survivesKills(server, db, load, (kill) => kill % 4 === 1 && db.sql('FLUSH BINARY LOGS'));
});
