// Runs one query in a job.
import { filter, Observable } from 'rxjs';
import { createJob, withWatermark } from 'tidemark';
import * as queries from './queries/index.js';

const BY_NAME = { ...queries };

export const QUERIES = Array.from({ length: 23 }, (_, number) => `q${number}`);

/** Gives the items before `end` without a pause, unless `onItem` returns a promise. */
const replay =
  (items, end, onItem) =>
  (after = -1, { setBacklog }) =>
    new Observable((subscriber) => {
      async function push() {
        for (let offset = after + 1; offset < end && !subscriber.closed; offset++) {
          const pause = onItem(offset);
          if (pause instanceof Promise) await pause;
          subscriber.next({ value: items[offset], offset });
        }
        subscriber.complete();
      }
      // The job need not watch the clock for a pause that would say so.
      setBacklog(false);
      push().catch((error) => subscriber.error(error));
    });

/**
 * Reads on from the checkpoint in `store`, and closes the job once all results are out. With `until` it stops before
 * that event and leaves the windows open. `onEvent(offset, job)` comes before each event, which waits if it gives a
 * promise. Any checkpoint before the last is its to start.
 */
export async function runQuery(name, input, { store, folder, onResult, onEvent, until }) {
  const { events, side } = input;
  const job = createJob(name, { store, checkpointEvery: '1h' });
  const event$ = job
    .replayable(
      'events',
      replay(events, until ?? events.length, (offset) => onEvent?.(offset, job)),
      until ? {} : { onEnd: 'flush' },
    )
    .pipe(withWatermark({ timestamp: (event) => event.dateTime, maxDelay: '4s' }));
  const [person$, auction$, bid$] = ['person', 'auction', 'bid'].map((type) =>
    event$.pipe(filter((event) => event.type === type)),
  );
  const side$ = job.replayable('side', (after = -1) =>
    side.map((value, offset) => ({ value, offset })).slice(after + 1),
  );
  try {
    await BY_NAME[name]({ person$, auction$, bid$, side$, folder }).forEach(onResult);
    await job.drain();
  } finally {
    await job.close();
  }
}
