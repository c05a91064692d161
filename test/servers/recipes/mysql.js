// MariaDB, or else MySQL. The environment variable MYSQLD gives the path of another build of either.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { findProgram } from '../server.js';

const INSTALL = 'apt-get install mariadb-server';

export async function prepare({ folder, port, run }) {
  const mysqld = process.env.MYSQLD ?? findProgram(['mariadbd', 'mysqld'], INSTALL, ['/usr/sbin']);
  const isMariaDb = /mariadb/i.test((await run(mysqld, ['--version'])).stdout);
  const common = ['--no-defaults', `--datadir=${join(folder, 'data')}`, `--user=${userInfo().username}`];
  if (isMariaDb) {
    const install = findProgram(['mariadb-install-db'], INSTALL, [dirname(mysqld)]);
    await run(install, [...common, '--skip-test-db', '--skip-name-resolve']);
  } else await run(mysqld, [...common, '--initialize-insecure']);

  const password = randomUUID();
  const setup = [
    'SET sql_log_bin = 0;',
    'CREATE DATABASE IF NOT EXISTS test;',
    "CREATE USER IF NOT EXISTS root@'127.0.0.1';",
    `ALTER USER root@'127.0.0.1' IDENTIFIED BY '${password}';`,
    "GRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;",
  ];
  writeFileSync(join(folder, 'setup.sql'), setup.join('\n'));
  // Without TLS, MySQL's login needs the server's key. On loopback nobody can swap it on the way.
  const query = isMariaDb ? '' : '?allowPublicKeyRetrieval=true';
  return {
    url: `mysql://root:${password}@127.0.0.1:${port}/test${query}`,
    command: [
      mysqld,
      ...common,
      `--port=${port}`,
      '--bind-address=127.0.0.1',
      '--skip-name-resolve',
      `--socket=${join(folder, 'socket')}`,
      `--init-file=${join(folder, 'setup.sql')}`,
      '--character-set-server=utf8mb4',
      '--server-id=1',
      '--log-bin=binlog',
      '--binlog-format=ROW',
      '--binlog-row-metadata=FULL',
      '--sync-binlog=0',
      '--innodb-flush-log-at-trx-commit=2',
      ...(isMariaDb ? [] : ['--mysqlx=OFF']),
    ],
    ready: /ready for connections/,
  };
}
