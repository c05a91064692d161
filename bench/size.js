// The size that Tidemark adds to a page. CI runs it, and it fails when a bundle outgrows its ceiling.
import { gzipSync } from 'node:zlib';
import { bundle } from './bundle.js';
import { atMost, printTable } from './measure.js';

const windows = 'withWatermark, keyBy, windowBy, tumbling, count';
const bundles = [
  { names: windows, target: 9, ceiling: 12 },
  { names: `${windows}, createJob, toView`, target: 24, ceiling: 34 },
  { names: '*' },
];

/** What only those who import it may pay for. */
const OPTIONAL =
  /pattern|trailing|calendar|distinct|quantiles|top-n|process\/|join\/|session|sliding|^table\/|connectors/;

const kilobytes = (chunks) =>
  chunks.reduce((total, { code }) => total + gzipSync(code, { level: 9 }).length / 1000, 0);

const rows = [];
for (const { names, target, ceiling } of bundles) {
  const { chunks, fetched } = await bundle(
    `export ${names === '*' ? names : `{ ${names} }`} from 'tidemark';`,
    ['rxjs'],
  );
  const size = kilobytes(fetched);
  const unwanted = fetched
    .flatMap(({ modules }) => Object.entries(modules))
    .filter(([path, { renderedLength }]) => renderedLength > 0 && OPTIONAL.test(path.split('dist/').at(-1)))
    .map(([path]) => path);
  if (target && unwanted.length > 0) throw new Error(`A bundle of ${names} holds ${unwanted.join(', ')}.`);
  if (size > ceiling) process.exitCode = 1;
  rows.push({
    Imports: names,
    kB: target ? atMost(size, target) : size,
    Ceiling:
      size > ceiling
        ? `${ceiling}: EXCEEDED by ${Math.ceil(1000 * (size - ceiling))} bytes`
        : (ceiling ?? ''),
    'On first use': kilobytes(chunks.filter((chunk) => !fetched.includes(chunk))),
  });
}
printTable("Vite's production build, gzipped, RxJS aside", rows);
