// The size that Tidemark adds to a page. CI runs it, and it fails when a bundle outgrows its ceiling.
import { gzipSync } from 'node:zlib';
import { bundlers } from './bundle.js';
import { atMost, printTable } from './measure.js';

const windows = 'withWatermark, keyBy, windowBy, tumbling, count';
const programs = [
  { names: windows, target: 9, ceilings: { Vite: 12, webpack: 12.35, esbuild: 12.6 } },
  {
    names: `${windows}, createJob, toView`,
    target: 24,
    ceilings: { Vite: 33.9, webpack: 34.6, esbuild: 34.6 },
  },
  { names: '*', ceilings: { Vite: Infinity } },
];

/** What only those who import it may pay for. */
const OPTIONAL =
  /pattern|trailing|calendar|distinct|quantiles|top-n|process\/|join\/|session|sliding|^table\/|connectors/;

/** `node bench/size.js Vite` is the quickest. */
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(bundlers);
if (!chosen.every((name) => name in bundlers))
  throw new Error(`Choose from ${Object.keys(bundlers).join(', ')}.`);

const kilobytes = (chunks) =>
  chunks.reduce((total, { code }) => total + gzipSync(code, { level: 9 }).length / 1000, 0);

const rows = [];
for (const { names, target, ceilings } of programs) {
  for (const [bundler, ceiling] of Object.entries(ceilings).filter(([name]) => chosen.includes(name))) {
    const code = `export ${names === '*' ? names : `{ ${names} }`} from 'tidemark';`;
    const { chunks, fetched } = await bundlers[bundler](code, ['rxjs']);
    const size = kilobytes(fetched);
    const unwanted = fetched
      .flatMap(({ modules = {} }) => Object.entries(modules))
      .filter(([path, { renderedLength }]) => renderedLength > 0 && OPTIONAL.test(path.split('dist/').at(-1)))
      .map(([path]) => path);
    if (target && unwanted.length > 0) throw new Error(`A bundle of ${names} holds ${unwanted.join(', ')}.`);
    if (size > ceiling) process.exitCode = 1;
    const room = Math.floor(1000 * (ceiling - size));
    rows.push({
      Imports: names,
      Bundler: bundler,
      kB: target ? atMost(size, target) : size,
      Ceiling: target && `${ceiling}: ${room < 0 ? `EXCEEDED by ${-room} bytes` : `${room} bytes left`}`,
      'On first use': kilobytes(chunks.filter((chunk) => !fetched.includes(chunk))),
    });
  }
}
printTable('Production builds, gzipped, RxJS aside', rows);
