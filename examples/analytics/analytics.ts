import { map, Subject } from 'rxjs';
import { count, createJob, deliver, keyBy, tumbling, windowBy, withProcessingTime } from 'tidemark';

const job = createJob('analytics');
const action$ = new Subject<string>();

export const { status$ } = job;

export function track(action: string): void {
  action$.next(action);
}

job
  .source('actions', action$)
  .pipe(
    withProcessingTime(),
    keyBy((action) => action),
    windowBy(tumbling('5s'), count(), { id: 'counts' }),
    map(({ key, window, value }) => ({ action: key, from: window.start, count: value })),
    // A batch is kept, over reloads too, and retried until the receiver answers that it has it.
    deliver({
      id: 'upload',
      send: (batch, { signal }) =>
        fetch('/counts', {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify(batch),
          signal: AbortSignal.any([signal, AbortSignal.timeout(10_000)]),
        }),
    }),
  )
  .subscribe();
