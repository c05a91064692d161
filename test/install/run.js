// node test/install/run.js [TARBALL]
// Installs the package as users do, in projects outside the checkout, and runs the opening example over a restart.
// The git URL gives what is committed. Both installs need the npm registry.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const checkout = fileURLToPath(new URL('../..', import.meta.url));
const root = mkdtempSync(join(tmpdir(), 'tidemark-install-'));
process.on('exit', () => rmSync(root, { recursive: true }));

const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });

const [tarball] = process.argv.slice(2);
if (!tarball) run(checkout, 'npm', 'pack', '--pack-destination', root);
const commit = run(checkout, 'git', 'rev-parse', 'HEAD').trim();
const origins = {
  'npm pack': tarball ? resolve(tarball) : join(root, readdirSync(root)[0]),
  'a git URL': `git+${pathToFileURL(checkout).href.replace(/\/$/, '')}#${commit}`,
};

const minute = (n) => Date.UTC(2026, 0, 1, 0, n);

for (const [name, origin] of Object.entries(origins)) {
  const project = mkdtempSync(join(root, 'project-'));
  writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  copyFileSync(new URL('app.js', import.meta.url), join(project, 'app.js'));
  run(project, 'npm', 'install', '--no-audit', '--no-fund', origin);

  const tables = (...views) =>
    run(project, process.execPath, 'app.js', ...views)
      .trimEnd()
      .split('\n');
  const [closed, open] = [`/@${minute(0)}=2`, `/a@${minute(2)}=2`];
  assert.equal(tables(`/@${minute(0)}`, `/@${minute(0)}`, `/a@${minute(2)}`).at(-1), closed);
  const restarted = tables(`/a@${minute(2)}`, `/b@${minute(4)}`);
  assert.deepEqual([restarted[0], restarted.at(-1)], [closed, `${closed},${open}`]);

  const tidemark = (...args) => run(project, 'npx', '--no-install', 'tidemark', ...args);
  assert.equal(JSON.parse(tidemark('inspect', '.tidemark', '--json')).jobs[0].sources[0].events, 5);
  assert.match(tidemark('export'), /^tidemark 1 \d+ last .*\n$/m);

  // These can be imported without their optional peers.
  const imports = [
    'node',
    'worker',
    'indexeddb',
    'testing',
    'csv',
    'postgres',
    'mysql',
    'redis',
    'ignite',
    'rocksdb',
    'inspector',
    'opentelemetry',
    'kafka',
  ].map((entry) => `import 'tidemark/${entry}';`);
  run(project, process.execPath, '--input-type=module', '--eval', imports.join(''));
  console.log(`Installed from ${name}: the example keeps its rows and its open window over a restart.`);
}

const commonJs = mkdtempSync(join(root, 'project-'));
cpSync(new URL('jest', import.meta.url), commonJs, { recursive: true });
run(commonJs, 'npm', 'install', '--no-audit', '--no-fund', '--ignore-scripts', origins['npm pack']);
run(commonJs, process.execPath, 'require.js');
run(commonJs, 'npx', 'jest', '--runInBand');
console.log('A CommonJS project can require it, in Node and in Jest, with and without jsdom.');
