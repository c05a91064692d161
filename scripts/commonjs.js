// Turns dist/ into dist/cjs/, for loaders that cannot require an ES module, such as Jest's. Node and bundlers never load it.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { transform } from 'esbuild';
import * as globals from '../dist/commonjs/globals.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const [from, to] = [join(root, 'dist'), join(root, 'dist/cjs')];
const { exports, imports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const GLOBALS = 'commonjs/globals.js';

const pathTo = (target, file) => posix.relative(posix.dirname(file), target).replace(/^(?!\.)/, './');

/** A `#name` would be looked up in the nearest package.json, which is not the package's own. */
function read(file) {
  return readFileSync(join(from, file), 'utf8').replace(/'(#[\w-]+)'/g, (text, name) => {
    if (!imports[name]) return text;
    const target =
      name === '#default-store' ? 'commonjs/default-store.js' : posix.relative('dist', imports[name].node);
    return `'${pathTo(target, file)}'`;
  });
}

function write(file, text) {
  mkdirSync(dirname(join(to, file)), { recursive: true });
  writeFileSync(join(to, file), text);
}

const converted = new Set();

/** Converts a module, and those that it loads. An import that it does not use is dropped. */
async function convert(file) {
  if (converted.has(file)) return;
  converted.add(file);
  const prelude = `import { ${Object.keys(globals).join()} } from '${pathTo(GLOBALS, file)}';`;
  const { code } = await transform((file === GLOBALS ? '' : prelude) + read(file), {
    loader: 'ts',
    format: 'cjs',
    platform: 'node',
    sourcefile: file,
    define: { 'import.meta.url': 'moduleUrl' },
    // Jest refuses `import()` without a flag.
    supported: { 'dynamic-import': false },
  });
  // What a module serves from beside itself is for a browser, so it looks among the ES modules.
  const twin = JSON.stringify(pathTo(file, `cjs/${file}`));
  const url = `const moduleUrl = require('node:url').pathToFileURL(require.resolve(${twin})).href;\n`;
  write(file, `'use strict';\n${code.includes('moduleUrl') ? url : ''}${code}`);
  const loaded = [...code.matchAll(/require\("(\.[^"]+)"\)/g)];
  await Promise.all(loaded.map(([, path]) => convert(posix.join(posix.dirname(file), path))));
}

rmSync(to, { recursive: true, force: true });
const declarations = readdirSync(from, { recursive: true }).filter((file) => file.endsWith('.d.ts'));
for (const file of declarations) write(file, read(file.replaceAll('\\', '/')));
write('package.json', '{ "type": "commonjs" }\n');
const entries = Object.values(exports).flatMap(({ require }) => require ?? []);
await Promise.all(entries.map((entry) => convert(posix.relative('dist/cjs', entry))));
