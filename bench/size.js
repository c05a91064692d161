// The size that Tidemark adds to a page. CI runs it, and it fails when a bundle outgrows its ceiling.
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
  /pattern|trailing|calendar|distinct|quantiles|top-n|process\/|join\/|session|sliding|\/table\/|connectors/;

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
    external: ['rxjs'],
    tsconfigRaw: {},
    metafile: true,
    write: false,
  });
  const size = gzipSync(outputFiles[0].contents, { level: 9 }).length / 1000;
  const [{ inputs }] = Object.values(metafile.outputs);
  const unwanted = Object.keys(inputs).filter(
    (path) => inputs[path].bytesInOutput > 0 && OPTIONAL.test(path),
  );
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
