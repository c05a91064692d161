import { Subject } from 'rxjs';
import { keyBy, withWatermark } from 'tidemark';
import { onTestFinished } from 'vitest';
import { newJob } from './jobs.js';
import { at } from './streams.js';

/** A job to ask questions of. `input` adds a keyed source, to which `push` gives events such as `'a@5'`. */
export function explaining(store, options) {
  const job = newJob(store, options);
  const subjects = new Map();
  onTestFinished(() => job.close());
  return {
    job,
    subjects,
    /** With `watermark: false` it has no time. */
    input: (id = 'events', watermark = {}) => {
      subjects.set(id, new Subject());
      const event$ = job.source(id, subjects.get(id));
      const timed$ = watermark
        ? event$.pipe(withWatermark({ timestamp: (e) => e.ts, ...watermark }))
        : event$;
      return timed$.pipe(keyBy((e) => e.key));
    },
    push: (events, id = 'events') => {
      for (const event of events.split(' ')) subjects.get(id).next(at(event));
    },
    /** Each of a key's waits, as `'window watermark 9'`. */
    waits: async (id, key = 'a') => {
      const { waits } = await job.explain(id, key);
      return waits.map(({ what, waitsFor, until }) => [what, waitsFor, until].join(' ').trim());
    },
  };
}
