// One workload without a job and in one, for Node and for a browser.
import { Subject } from 'rxjs';
import { createJob } from 'tidemark';
import { Tally } from './workloads.js';

/** Live events come in tasks of this many, as from a busy socket. */
const BURST = 1000;

let jobs = 0;

async function feed(events, event$, nextTask) {
  for (let from = 0; from < events.length; from += BURST) {
    const to = Math.min(from + BURST, events.length);
    for (let index = from; index < to; index++) event$.next(events[index]);
    await nextTask();
  }
  event$.complete();
}

/** The same work three ways: without a job, from a replayable source and from a live one. */
export function threeWays({ pipeline }, events, store, nextTask) {
  const run = async (source$, options, input) => {
    const tally = new Tally();
    await Promise.all([
      source$.pipe(pipeline(options)).forEach((result) => tally.add(result.value)),
      input?.(),
    ]);
    return String(tally);
  };
  const inJob = (task) => async () => {
    const job = createJob(`bench-${jobs++}`, { store });
    await job.ready;
    const result = await task(job);
    await job.close();
    return result;
  };
  function* replay(after = -1) {
    for (let offset = after + 1; offset < events.length; offset++) yield { value: events[offset], offset };
  }
  return [
    () => {
      const event$ = new Subject();
      return run(event$, {}, () => feed(events, event$, nextTask));
    },
    inJob((job) => run(job.replayable('events', replay, { onEnd: 'flush' }), { id: 'sums' })),
    inJob((job) => {
      const event$ = new Subject();
      const source$ = job.source('events', event$, { onEnd: 'flush' });
      return run(source$, { id: 'sums' }, () => feed(events, event$, nextTask));
    }),
  ];
}
