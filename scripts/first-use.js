// Makes each part that a job loads on first use one file, which imports none of our modules: its loader lends it what
// it needs of them. A module that both imported would cost the page. esbuild moves it to a further script or wraps it,
// even in a page without a job, and webpack wraps it. Without this step dist/ works the same, and bundles are larger.
import { readFileSync, writeFileSync } from 'node:fs';
import { posix } from 'node:path';
import { build } from 'esbuild';

const dist = new URL('../dist/', import.meta.url);
const { exports } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));

/** The loader of each part. A part that another one loads comes before that. */
const LOADERS = {
  'job/explain/answers.js': 'job/explain/ask.js',
  'job/deferred.js': 'job/load-deferred.js',
  'job/on-demand.js': 'job/load.js',
};

/** A variable, a static member, or a constant that is not plainly a function, a number, a string or a long table. */
const STATE = /^(export )?(let |const (?!\w+ = ((async )?\(.*\) =>|-?\d|-?Infinity|'|\[$)))|^ +static /m;

const read = (file) => readFileSync(new URL(file, dist), 'utf8');
const isCondition = (path) => path.startsWith('#');
const resolve = (path, from) => (isCondition(path) ? path : posix.join(posix.dirname(from), path));
const pathTo = (file, from) =>
  isCondition(file) ? file : posix.relative(posix.dirname(from), file).replace(/^(?!\.)/, './');

/** These modules and all that they import statically. */
function reachOf(...files) {
  const reached = new Set(files);
  for (const file of reached)
    for (const [, path] of read(file).matchAll(/^(?:import|export) .* from '(\..*)';$/gm))
      reached.add(resolve(path, file));
  return reached;
}

const entries = Object.values(exports).flatMap((entry) => entry.default?.replace('./dist/', '') ?? []);
const reaches = [reachOf(...entries), ...Object.keys(LOADERS).map((part) => reachOf(part))];
const ofEveryJob = reachOf('job/job.js');

const isShared = (file) => reaches.filter((reach) => reach.has(file)).length > 1;

/** A part is lent what every job has, and state that it shares. Of any other module it has a copy. */
function isLent(file) {
  return isCondition(file) || ofEveryJob.has(file) || (isShared(file) && STATE.test(read(file)));
}

/** The page's objects are no instances of a part's copy of their class. */
function refuseCopiedClasses(part) {
  const files = [...reachOf(part)].filter((file) => !isLent(file));
  const namesIn = (some, pattern) => some.flatMap((file) => read(file).match(pattern) ?? []);
  const copied = namesIn(files.filter(isShared), /(?<=^export class )\w+/gm);
  const own = files.filter((file) => !isShared(file));
  const name = namesIn(own, /(?<=instanceof )\w+/g).find((tested) => copied.includes(tested));
  if (name)
    throw new Error(`${part} has its own copy of ${name}, so instanceof would fail. Test for a member.`);
}

/** What takes the place of a module that is lent. A bundler must still see that `VERBOSE` is constant. */
async function standInFor(file) {
  if (!isCondition(file) && /^export let /m.test(read(file)))
    throw new Error(`${file} exports a variable, whose changes a part would not see. Export a function.`);
  const names = Object.keys(await import(isCondition(file) ? file : new URL(file, dist)));
  const lines = names.map((name) =>
    name === 'VERBOSE'
      ? "export { VERBOSE } from '#verbose';"
      : `export const ${name} = /* @__PURE__ */ LENT("${file}", "${name}");`,
  );
  return lines.join('\n');
}

async function bundle(part) {
  function setup(plugin) {
    plugin.onResolve({ filter: /^[.#]/ }, ({ path, importer, kind }) => {
      if (path === '#verbose') return { path, external: true };
      const file = resolve(path, importer);
      if (kind === 'dynamic-import') return { path: pathTo(file, part), external: true };
      return { path: file, namespace: 'dist', sideEffects: false };
    });
    plugin.onLoad({ filter: /./, namespace: 'dist' }, async ({ path }) => ({
      contents: isLent(path) ? await standInFor(path) : read(path),
    }));
  }
  const { outputFiles } = await build({
    entryPoints: [`./${part}`],
    bundle: true,
    format: 'esm',
    packages: 'external',
    write: false,
    plugins: [{ name: 'lending', setup }],
  });
  return outputFiles[0].text;
}

/** Turns a bundle into a module whose default export takes the `loans`, and gives the bundle's exports. */
function toBorrower(bundled) {
  const IMPORT = /^import .*\n/gm;
  const loans = [];
  const body = bundled
    .replace(IMPORT, '')
    .replace(/LENT\("(.+)", "(\w+)"\)/g, (_, file, name) => `lent[${loans.push({ file, name }) - 1}]`)
    .replaceAll('/* @__PURE__ */ lent[', 'lent[')
    .replace(
      /^export (\{[^}]*\});\n$/m,
      (_, names) => `return ${names.replace(/(\w+) as (\w+)/g, '$2: $1')};`,
    );
  const imports = bundled.match(IMPORT)?.join('') ?? '';
  const head = 'let part;\nexport default (...lent) => (part ??= open(lent));\n';
  return { loans, text: `${imports}${head}function open(lent) {\n${body}\n}\n` };
}

for (const [part, loader] of Object.entries(LOADERS)) {
  const whole = part.replace(/js$/, 'whole.js');
  const [before, after] = read(loader).split(`import('${pathTo(part, loader)}')`);
  if (after === undefined) throw new Error(`dist/${loader} does not load ${part}. Run all of npm run build.`);

  refuseCopiedClasses(part);
  const { loans, text } = toBorrower(await bundle(part));
  const imports = loans.map(
    ({ file, name }, index) => `import { ${name} as $${index} } from '${pathTo(file, loader)}';\n`,
  );
  const lent = loans.map((_, index) => `$${index}`).join(', ');
  const load = `import('${pathTo(whole, loader)}').then((part) => part.default(${lent}))`;
  writeFileSync(new URL(whole, dist), text);
  writeFileSync(new URL(loader, dist), imports.join('') + before + load + after);
}
