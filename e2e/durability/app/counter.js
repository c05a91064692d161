// The job under test. It runs unchanged in a page, a worker and Node.
import { map, Observable, Subject } from 'rxjs';
import {
  aggregate,
  count,
  createJob,
  deliver,
  earlyTrigger,
  keyBy,
  post,
  session,
  toView,
  tumbling,
  windowBy,
  withWatermark,
} from 'tidemark';

/** Numbers as runs. 0 to 9, each once and in order, is '0-9'; a loss, a repeat or a swap starts another run. */
const runs = {
  create: () => [],
  add(all, { number, isPoison }) {
    if (all.at(-1)?.[1] === number - 1) all.at(-1)[1] = number;
    else all.push([number, number]);
    if (isPoison) throw new Error('poisoned');
    return all;
  },
  result: (all) => all.map((run) => run.join('-')).join(' '),
};

const numbersFrom = (url) =>
  new Observable((subscriber) => {
    const feed = new EventSource(url);
    feed.onmessage = ({ data }) => subscriber.next({ key: 'feed', number: Number(data) });
    return () => feed.close();
  });

const describe = ({ key, window, value }) => `${key} [${window.start},${window.end}) = ${value}`;

/**
 * `push('a@5')` feeds windows of 10 ms, or sessions with `gap`, which `delivers` posts to the server, with `atUnload` early too.
 * `tick('a', 0, 10)` feeds the runs of a key. `feed` reads the server's numbers, as 'live' or 'replayable'.
 */
export function startCounter({ tab, feed, gap, delivers, atUnload, advanceAfter, ...options } = {}) {
  const job = createJob('counter', options);
  const scope = (name) => (options.tabs === 'shared' ? { scope: name } : {});
  const [event$, tick$, ballast$] = [new Subject(), new Subject(), new Subject()];
  // A request that the receiver leaves hanging is never tried again, so a repeat is always another page's.
  const send = post(`/results?tab=${tab}`, { timeout: '24h' });
  const counter = {
    job,
    /** What the views show. */
    shown: {},
    /** The codes of all errors that the status has ever listed. */
    reported: [],
    push(...events) {
      for (const [key, ts] of events.map((event) => event.split('@'))) event$.next({ key, ts: Number(ts) });
    },
    tick(key, from, to, more) {
      for (let number = from; number < to; number++) tick$.next({ key, number, ...more });
    },
    /** Sets the state of a key to text that no browser can compress much. */
    weigh(key, kilobytes) {
      const random = () => btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(750))));
      ballast$.next({ key, text: Array.from({ length: kilobytes }, random).join('') });
    },
    endTicks: () => tick$.complete(),
    async read() {
      await job.checkpoint();
      return counter.shown;
    },
  };

  const fail = (error) => (counter.failure = error.code ?? error.message);
  const showRuns = (id, number$) =>
    number$
      .pipe(
        keyBy((e) => e.key),
        aggregate(runs, { id: `${id} runs` }),
        toView({ id: `${id} view` }),
      )
      .subscribe({
        next: (rows) => (counter.shown[id] = Object.fromEntries(rows.map(({ key, value }) => [key, value]))),
        error: fail,
      });
  counter.ticking = showRuns('ticks', job.source('ticks', tick$, scope('tab')));
  if (feed === 'live') showRuns('feed', job.source('feed', numbersFrom(`/feed?tab=${tab}`), scope('job')));
  if (feed === 'replayable') {
    const replay = (after = -1) =>
      numbersFrom(`/feed?tab=${tab}&from=${after + 1}`).pipe(
        map((value) => ({ value, offset: value.number })),
      );
    showRuns('feed', job.replayable('feed', replay));
  }

  job
    .source('events', event$, scope('tab'))
    .pipe(
      withWatermark({ timestamp: (e) => e.ts, advanceAfter }),
      keyBy((e) => e.key),
      windowBy(gap ? session(gap) : tumbling(10), count(), {
        id: 'windows',
        ...(atUnload && { trigger: earlyTrigger('1h') }),
      }),
      delivers ? deliver({ id: 'upload', send, atUnload }) : (result$) => result$,
      toView({ id: 'windows view' }),
    )
    .subscribe({ next: (rows) => (counter.shown.windows = rows.map(describe)), error: fail });

  const latest = { create: () => '', add: (_, { text }) => text, result: (text) => text.length };
  job
    .source('ballast', ballast$, scope('tab'))
    .pipe(
      keyBy((e) => e.key),
      aggregate(latest, { id: 'ballast' }),
    )
    .subscribe({ error: fail });

  job.status$.subscribe(({ phase, errors }) => {
    counter.phase = phase;
    counter.errors = errors.map(({ code }) => code);
    counter.reported = [...new Set([...counter.reported, ...counter.errors])];
  });
  return counter;
}
