import { filter, Subject } from 'rxjs';
import { count, createJob, keyBy, toView, tumbling, windowBy, withWatermark } from 'tidemark';

const event$ = (globalThis.event$ = new Subject());
const render = (rows) => {
  document.body.textContent = rows
    .map(({ key, window, value }) => `${key} ${window.start} ${value}`)
    .join(', ');
};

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
