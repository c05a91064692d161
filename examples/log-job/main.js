// npm run example -- [FILE]
// Prints the views of each page in each minute. FILE, which may end in .gz, has one request a line:
//   {"ts":807256800000,"path":"/ksc.html","status":200}
// Kill it at any moment: the next run on that file goes on from the last checkpoint.
import { resolve } from 'node:path';
import { distinctUntilChanged, filter, lastValueFrom, map } from 'rxjs';
import { count, createJob, keyBy, toView, tumbling, windowBy, withWatermark } from 'tidemark';
import { ndjsonFile } from 'tidemark/node';
import { sampleLog } from './sample.js';

if (process.argv.length > 3 || process.argv[2]?.startsWith('-')) {
  console.error(
    'Usage: npm run example -- [FILE]. FILE has one { ts, path, status } a line, and may end in .gz.',
  );
  process.exit(2);
}

// npm runs a script in the package's folder, and says in INIT_CWD where it was called.
const file = process.argv[2] && resolve(process.env.INIT_CWD ?? '.', process.argv[2]);
const job = createJob(`views ${file ?? 'sample'}`); // Its state is in .tidemark/.

const row$ = job.replayable('log', file ? ndjsonFile(file) : sampleLog, { onEnd: 'flush' }).pipe(
  withWatermark({ timestamp: (request) => request?.ts, maxDelay: '10s' }),
  filter(isPageView),
  keyBy((request) => request.path),
  // Every minute is kept, so even a very late request corrects its row.
  windowBy(tumbling('1m'), count(), { id: 'views', allowedLateness: Infinity }),
  toView({ id: 'table', every: '1h', orderBy: byMinuteAndPage }),
);

try {
  print(await readLog());
  await job.reset(); // There is nothing left to resume.
  await job.close();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
  await job.close().catch(() => {});
}

/** Resolves to the rows at the end of the log, and reports the progress of each checkpoint until then. */
async function readLog() {
  const progress = job.status$
    .pipe(
      filter(({ phase }) => phase === 'running'),
      // An error that ends the pipeline is printed where it is caught.
      map((status) => ({ ...status, outage: status.errors.find(({ code }) => code === 'STORE_FAILED') })),
      distinctUntilChanged((a, b) => a.lastCheckpoint === b.lastCheckpoint && a.outage === b.outage),
      map(({ lastCheckpoint, sources, outage }) => {
        const events = sources.log?.events;
        return (
          outage?.message ??
          (events && `${lastCheckpoint ? 'Read' : 'Resuming after'} ${format(events)} requests`)
        );
      }),
      filter(Boolean),
      distinctUntilChanged(),
    )
    .subscribe(console.error);
  try {
    return await lastValueFrom(row$);
  } catch (error) {
    if (!['FILE_CHANGED', 'SOURCE_ENDED', 'STORE_DAMAGED'].includes(error.code)) throw error;
    console.error(`The last run cannot be resumed (${error.code}). Starting again.`);
    await job.reset();
    return await lastValueFrom(row$);
  } finally {
    progress.unsubscribe();
  }
}

function isPageView(request) {
  const { path, status } = request;
  if (typeof path === 'string' && Number(status) > 0) return status < 400 && /(\.html|\/)$/.test(path);
  throw new Error(`A request needs a path and a status, as "/" and 200; got ${JSON.stringify(request)}.`);
}

function byMinuteAndPage(a, b) {
  return a.window.start - b.window.start || (a.key < b.key ? -1 : 1);
}

function print(rows) {
  for (const { window, value, key } of rows) {
    const minute = new Date(window.start).toISOString().replace(':00.000', '');
    console.log(`${minute}\t${value}\t${key.replaceAll(/\p{Cc}/gu, encodeURIComponent)}`);
  }
  const views = rows.reduce((total, { value }) => total + value, 0);
  console.log(`${format(views)} page views in ${format(rows.length)} windows`);
}

function format(number) {
  return number.toLocaleString('en');
}
