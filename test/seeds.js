// Usage: npm run test:seeds -- [ROUNDS]. Runs every property test on fresh seeds, one for each round.
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const rounds = Number(process.argv[2] ?? 10);
if (!Number.isInteger(rounds) || rounds < 1) {
  console.error(`test:seeds: got ${process.argv[2]} rounds. Give a whole number of at least 1.`);
  process.exit(2);
}

const files = ['src', 'test']
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
  .filter((path) => /\.test\.[jt]s$/.test(path) && readFileSync(path, 'utf8').includes("'fast-check'"));

const failed = [];
for (let round = 1; round <= rounds; round++) {
  const SEED = `${randomInt(2 ** 31)}`;
  console.log(`Round ${round} of ${rounds}: SEED=${SEED}`);
  const vitest = [
    'node_modules/vitest/vitest.mjs',
    'run',
    '--reporter=dot',
    '--silent=passed-only',
    ...files,
  ];
  const { status } = spawnSync(process.execPath, vitest, { stdio: 'inherit', env: { ...process.env, SEED } });
  if (status !== 0) failed.push(SEED);
}
console.log(`${rounds - failed.length} of ${rounds} seeds passed.`);
for (const seed of failed) console.log(`To repeat a failure: SEED=${seed} npm test`);
process.exitCode = failed.length > 0 ? 1 : 0;
