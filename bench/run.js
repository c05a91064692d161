// npm run bench [-- SUITE…]. Each suite has a process of its own, so that none inherits another's heap.
import { spawnSync } from 'node:child_process';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';

const SUITES = ['throughput', 'jobs', 'checkpoints', 'chromium', 'memory', 'scaling', 'size'];

const chosen = process.argv.length > 2 ? process.argv.slice(2) : SUITES;
const unknown = chosen.find((suite) => !SUITES.includes(suite));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${SUITES.join(', ')}.`);
  process.exit(2);
}
console.log(`Node ${process.version} on ${cpus().length} cores of ${cpus()[0]?.model}`);
for (const suite of chosen) {
  const script = fileURLToPath(new URL(`${suite}.js`, import.meta.url));
  if (spawnSync(process.execPath, ['--expose-gc', script], { stdio: 'inherit' }).status !== 0)
    process.exitCode = 1;
}
