// npm run bench [-- all | SUITE…]. Each suite has a process of its own, so that none inherits another's heap.
import { spawnSync } from 'node:child_process';
import { cpus } from 'node:os';
import { fileURLToPath } from 'node:url';

const USUAL = ['throughput', 'fraud', 'jobs', 'checkpoints', 'size'];
const SUITES = [
  ...USUAL,
  'waits',
  'chromium',
  'memory',
  'scaling',
  'hot-key',
  'tables',
  'nexmark',
  'changes',
  'shared',
  'rocksdb',
  'kafka',
];

const named = process.argv.slice(2).flatMap((name) => (name === 'all' ? SUITES : name));
const chosen = named.length > 0 ? named : USUAL;
const unknown = chosen.find((suite) => !SUITES.includes(suite));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: all, ${SUITES.join(', ')}.`);
  process.exit(2);
}
console.log(`Node ${process.version} on ${cpus().length} cores of ${cpus()[0]?.model}`);
for (const suite of chosen) {
  const script = fileURLToPath(new URL(`${suite}.js`, import.meta.url));
  if (spawnSync(process.execPath, ['--expose-gc', script], { stdio: 'inherit' }).status !== 0)
    process.exitCode = 1;
}
