// Runs one query in a job.
import { filter } from 'rxjs';
import { createJob, withWatermark } from 'tidemark';
import * as queries from './queries/index.js';

const BY_NAME = { ...queries };

export const QUERIES = Array.from({ length: 23 }, (_, number) => `q${number}`);

/**
 * Reads on from the checkpoint in `store`, and closes the job once all results are out. With `until` it stops before
 * that event and leaves the windows open. `onEvent(offset, job)` hears of each event as it is read, and any checkpoint
 * before the last is its to start.
 */
export async function runQuery(name, input, { store, folder, onResult, onEvent, until }) {
  const { events, side } = input;
  const job = createJob(name, { store, checkpointEvery: '1h' });
  const replay = (items, end, onItem) =>
    function* (after = -1) {
      for (let offset = after + 1; offset < end; offset++) {
        onItem?.(offset, job);
        yield { value: items[offset], offset };
      }
    };
  const event$ = job
    .replayable('events', replay(events, until ?? events.length, onEvent), until ? {} : { onEnd: 'flush' })
    .pipe(withWatermark({ timestamp: (event) => event.dateTime, maxDelay: '4s' }));
  const [person$, auction$, bid$] = ['person', 'auction', 'bid'].map((type) =>
    event$.pipe(filter((event) => event.type === type)),
  );
  const side$ = job.replayable('side', replay(side, side.length));
  try {
    await BY_NAME[name]({ person$, auction$, bid$, side$, folder }).forEach(onResult);
    await job.drain();
  } finally {
    await job.close();
  }
}
