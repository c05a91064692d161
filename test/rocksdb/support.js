import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The contents of every file under a folder. */
export function filesIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => ({ name, bytes: readFileSync(join(parentPath, name)) }));
}

/** The folder of the one database in a store. */
export function databaseIn(folder) {
  const name = readdirSync(join(folder, 'rocksdb')).find((entry) => !entry.includes('.'));
  return join(folder, 'rocksdb', name);
}
