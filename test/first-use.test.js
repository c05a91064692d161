// scripts/first-use.js, on a small dist/ in which the page and a part both import one module.
import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { temporaryFolder } from './support/jobs.js';

const ofProject = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Resolves to whether the part's `thing` is the page's own. */
async function isSameThing(shared, ofPart = '') {
  const root = temporaryFolder();
  const files = {
    'package.json': JSON.stringify({ type: 'module', exports: { '.': { default: './dist/index.js' } } }),
    'dist/index.js':
      "import { thing } from './shared.js';\nimport { load } from './job/load.js';\n" +
      'process.stdout.write(String(thing === (await load()).thing));',
    'dist/shared.js': shared,
    'dist/job/job.js': '',
    'dist/job/load.js': "export const load = () => import('./on-demand.js');",
    'dist/job/on-demand.js': `import { thing } from '../shared.js';\nexport { thing };\n${ofPart}`,
    'dist/job/load-deferred.js': "export const load = () => import('./deferred.js');",
    'dist/job/deferred.js': '',
    'dist/job/explain/ask.js': "export const load = () => import('./answers.js');",
    'dist/job/explain/answers.js': '',
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  mkdirSync(join(root, 'scripts'));
  copyFileSync(ofProject('scripts/first-use.js'), join(root, 'scripts/first-use.js'));
  symlinkSync(ofProject('node_modules'), join(root, 'node_modules'), 'junction');
  const run = (script) => promisify(execFile)(process.execPath, [join(root, script)]);
  await run('scripts/first-use.js');
  return JSON.parse((await run('dist/index.js')).stdout);
}

it('gives a part its own copy of a module without state', async () => {
  expect(await isSameThing('const LEAST = 1;\nexport const thing = () => LEAST;')).toBe(false);
});

it.each([
  'export const thing = /* @__PURE__ */ new WeakMap();',
  'export const thing = Symbol();',
  'const SEEN = new Set();\nexport const thing = () => SEEN;',
  'export class thing {\n    static made = 0;\n}',
])("lends the page's own module if it has state: %j", async (shared) => {
  expect(await isSameThing(shared)).toBe(true);
});

it('refuses to lend a variable, whose changes the part would not see', async () => {
  await expect(isSameThing('export let thing = 0;')).rejects.toThrow('exports a variable');
});

it('refuses a part that tests for its own copy of a class', async () => {
  const built = isSameThing('export class thing {}', 'export const is = (value) => value instanceof thing;');
  await expect(built).rejects.toThrow('instanceof would fail');
});
