// Two releases of one app. The second adds a metric, and with `version` raises that too.
import { Subject } from 'rxjs';
import { aggregate, combine, count, createJob, keyBy, sum, toView } from 'tidemark';

const { release, ...options } = JSON.parse(new URLSearchParams(location.search).get('options'));
const job = createJob('shop', { ...options, migrate: (value) => value });
const amount$ = new Subject();
const metrics = release === 1 ? { n: count() } : { total: sum((amount) => amount), n: count() };

const app = { job, buy: (amount) => amount$.next(amount) };
job
  .source('amounts', amount$, options.tabs === 'shared' ? { scope: 'tab' } : {})
  .pipe(
    keyBy(() => 'ada'),
    aggregate(combine(metrics), { id: 'totals' }),
    toView({ id: 'view' }),
  )
  .subscribe({ next: (rows) => (app.shown = rows[0]?.value), error: ({ code }) => (app.failure = code) });

globalThis.app = app;
