// An app whose pipelines are subscribed one at a time, as on lazily loaded routes.
import { Subject } from 'rxjs';
import { aggregate, count, createJob, keyBy, toView } from 'tidemark';

const tabs = new URLSearchParams(location.search).get('tabs');
const job = createJob('routes', { tabs, checkpointEvery: '1h' });
const click$ = new Subject();
const keyed$ = job.source('clicks', click$, { scope: 'tab' }).pipe(keyBy(() => 'all'));
const counts = {};

globalThis.app = {
  job,
  counts,
  click: () => click$.next(0),
  enter: (route) =>
    void keyed$
      .pipe(aggregate(count(), { id: route }), toView({ id: `${route} view` }))
      .subscribe((rows) => (counts[route] = rows[0]?.value ?? 0)),
};
app.enter('home');
