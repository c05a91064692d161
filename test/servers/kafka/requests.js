// Pipelines over a web log, for workers and for the one process whose results they must give.
import { filter, identity, map, pipe } from 'rxjs';
import { combine, count, keyBy, max, session, sum, tumbling, windowBy, withWatermark } from 'tidemark';

/** Without a task, outside a job. A request with no visitor only moves time on. */
export function pipelines(request$, task) {
  const by = (name, keyOf) => pipe(keyBy(keyOf), task?.shuffle(name) ?? identity);
  const named = (id) => (task ? { id } : {});
  const label = (id) => map(({ key, window, value }) => ({ id, key, ...window, value }));
  const timed$ = request$.pipe(
    withWatermark({ timestamp: ({ ts }) => ts }),
    filter(({ visitor }) => visitor),
  );
  const path$ = timed$.pipe(
    by('paths', ({ path }) => path),
    windowBy(tumbling('1m'), count(), named('paths')),
  );
  const hourly = combine({ requests: sum(({ value }) => value), busiest: max(({ value }) => value) });
  return [
    timed$.pipe(
      by('visitors', ({ visitor }) => visitor),
      windowBy(session('30m'), count(), named('sessions')),
      label('sessions'),
    ),
    path$.pipe(label('paths')),
    path$.pipe(
      by('hours', () => 'all'),
      windowBy(tumbling('1h'), hourly, named('hours')),
      label('hours'),
    ),
  ];
}
