// The size that Tidemark adds to a page. CI runs it, and it fails when a bundle outgrows its ceiling.
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { atMost, printTable } from './measure.js';

const windows = 'withWatermark, keyBy, windowBy, tumbling, count';
const bundles = [
  { names: windows, target: 9, ceiling: 12 },
  { names: `${windows}, createJob, toView`, target: 20, ceiling: 34 },
  { names: '*', ceiling: 58 },
];

/** What only those who import it may pay for. */
const OPTIONAL =
  /pattern|trailing|calendar|distinct|quantiles|top-n|process\/|join\/|session|sliding|^table\/|connectors/;

const rows = [];
for (const { names, target, ceiling } of bundles) {
  const { outputFiles, metafile } = await build({
    stdin: {
      contents: `export ${names === '*' ? names : `{ ${names} }`} from 'tidemark';`,
      resolveDir: fileURLToPath(new URL('..', import.meta.url)),
    },
    bundle: true,
    minify: true,
    format: 'esm',
    splitting: true,
    outdir: '/',
    absWorkingDir: '/',
    external: ['rxjs'],
    tsconfigRaw: {},
    metafile: true,
    write: false,
  });
  const { outputs } = metafile;
  const fetched = new Set(['stdin.js']);
  for (const name of fetched)
    for (const { path, kind, external } of outputs[name].imports)
      if (kind === 'import-statement' && !external) fetched.add(path);
  const size = outputFiles
    .filter(({ path }) => fetched.has(basename(path)))
    .reduce((total, { contents }) => total + gzipSync(contents, { level: 9 }).length / 1000, 0);
  const unwanted = [...fetched]
    .flatMap((name) => Object.entries(outputs[name].inputs))
    .filter(([path, { bytesInOutput }]) => bytesInOutput > 0 && OPTIONAL.test(path.split('dist/').at(-1)))
    .map(([path]) => path);
  if (names !== '*' && unwanted.length > 0)
    throw new Error(`A bundle of ${names} holds ${unwanted.join(', ')}.`);
  if (size > ceiling) process.exitCode = 1;
  rows.push({
    Imports: names,
    kB: target ? atMost(size, target) : size,
    Ceiling: size > ceiling ? `${ceiling}: EXCEEDED` : ceiling,
  });
}
printTable('Minified and gzipped, RxJS aside', rows);
