// The opening example. It counts the views that it is given as "path@time", and prints each table that it is shown.
import { filter, Subject } from 'rxjs';
import { count, createJob, keyBy, toView, tumbling, windowBy, withWatermark } from 'tidemark';

const event$ = new Subject();
const render = (rows) =>
  console.log(rows.map(({ key, window, value }) => `${key}@${window.start}=${value}`).join());

const job = createJob('analytics');

job
  .source('events', event$)
  .pipe(
    withWatermark({ timestamp: (e) => e.ts, maxDelay: '5s', advanceAfter: '2s' }),
    filter((e) => e.type === 'view'),
    keyBy((e) => e.path),
    windowBy(tumbling('1m'), count(), { id: 'views' }),
    toView({ id: 'last-hour', keep: '1h' }),
  )
  .subscribe(render);

await job.ready;
for (const view of process.argv.slice(2)) {
  const [path, ts] = view.split('@');
  event$.next({ type: 'view', path, ts: Number(ts) });
}
await job.close();
