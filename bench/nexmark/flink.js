// The same events through Flink SQL, by way of conformance/oracle/nexmark.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { temporaryFolder } from '../folder.js';

const oracle = (file) => fileURLToPath(new URL(`../../conformance/oracle/${file}`, import.meta.url));

/** For each of the queries that the oracle has: its `rows` over the first `stage` events, and its CPU `millis`. */
export async function runOnFlink(names, events, stage) {
  const sql = readFileSync(oracle('nexmark.sql'), 'utf8');
  const known = names.filter((name) => sql.includes(`VIEW ${name} AS`));
  const folder = temporaryFolder();
  function* chunks() {
    for (let from = 0; from < events.length; from += 1000)
      yield events
        .slice(from, from + 1000)
        .map((event) => `${JSON.stringify(event)}\n`)
        .join('');
  }
  await writeFile(join(folder, 'events.ndjson'), chunks());
  execFileSync(oracle('nexmark'), [folder, String(stage), ...known], { stdio: 'inherit' });
  return (name) => known.includes(name) && JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8'));
}
