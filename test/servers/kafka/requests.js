// A scenario for chaos.js: sessions and counts over a web log.
import { filter, identity, map, pipe } from 'rxjs';
import { combine, count, keyBy, max, session, sum, tumbling, windowBy, withWatermark } from 'tidemark';

export const topics = { requests: {} };

/** The log, and then in each partition a request with no visitor, which only moves time on. */
export function recordsOf(requests, partitions) {
  const ends = Array(partitions).fill({ ts: requests.at(-1).ts + 86_400_000 });
  return [...requests, ...ends].map((value, index) => ({
    topic: 'requests',
    partition: index % partitions,
    value,
  }));
}

export const outcomeOf = (texts) => texts.toSorted();

export function pipelines(read, task) {
  const by = (name, keyOf) => pipe(keyBy(keyOf), task?.shuffle(name) ?? identity);
  const named = (id) => (task ? { id } : {});
  const label = (id) => map(({ key, window, value }) => ({ id, key, ...window, value }));
  const timed$ = read('requests').pipe(
    map(({ value }) => value),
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
