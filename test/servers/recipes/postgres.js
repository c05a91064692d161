import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram } from '../server.js';

export const refusesRoot = true;

/** Debian keeps the programs of each version here, off `PATH`. */
const DEBIAN = '/usr/lib/postgresql';

export function postgresProgram(name) {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = versions.map((version) => join(DEBIAN, version, 'bin'));
  return findProgram([name], 'apt-get install postgresql', folders);
}

export async function prepare({ folder, port, run, settings }) {
  const password = randomUUID();
  writeFileSync(join(folder, 'password'), password, { mode: 0o644 });
  const access = ['--username=postgres', '--pwfile=password', '--auth=scram-sha-256'];
  await run(postgresProgram('initdb'), ['data', ...access, '--encoding=UTF8', '--no-locale', '--no-sync']);
  const all = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    wal_level: 'logical',
    max_replication_slots: 100,
    max_wal_senders: 40,
    fsync: 'off',
    ...settings,
  };
  const flags = Object.entries(all).map(([name, value]) => `--${name}=${value}`);
  return {
    url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
    command: [postgresProgram('postgres'), '-D', 'data', ...flags],
    ready: /ready to accept connections/,
    // SIGTERM would wait for every client to leave.
    stopSignal: 'SIGINT',
  };
}
