import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { temporaryFolder } from '../../support/jobs.js';
import { postgresProgram } from '../recipes/postgres.js';
import { useServer } from './follow.js';
import { ACCOUNTS, survivesKills } from './kills.js';

const server = useServer('postgres');

it('stays exact under pgbench, through 20 kills and a restart of the server', async () => {
  const pgbench = postgresProgram('pgbench');
  const db = await server.database('SELECT 1');
  await promisify(execFile)(pgbench, ['--initialize', '--quiet', db.url]);
  const { stderr: usual } = await promisify(execFile)(pgbench, ['--show-script=tpcb-like']);
  const script = join(temporaryFolder(), 'transfer.sql');
  writeFileSync(script, usual.replace('100000', ACCOUNTS));
  await db.sql(`DELETE FROM pgbench_accounts WHERE aid > ${ACCOUNTS};
    ALTER TABLE pgbench_branches ADD version int DEFAULT 0;
    CREATE FUNCTION count_up() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.version = OLD.version + 1; RETURN NEW; END$$;
    CREATE TRIGGER count_up BEFORE UPDATE ON pgbench_branches FOR EACH ROW EXECUTE FUNCTION count_up()`);

  const job = await survivesKills(server, db, () => {
    const load = spawn(
      pgbench,
      ['--no-vacuum', `--file=${script}`, '--client=4', '--rate=70', '--time=600', db.url],
      {
        stdio: 'ignore',
      },
    );
    const closed = once(load, 'close');
    return () => (load.kill(), closed);
  });

  const { position } = job.status.sources.db.committed;
  const slots = () => db.sql(`SELECT confirmed_flush_lsn - '${position}' AS past FROM pg_replication_slots`);
  await expect.poll(slots).toEqual([{ past: '0' }]);
});
