// A pipeline for each kind of operator. Each takes events `{ key, ts, v }` with watermarks, and a span in milliseconds.
import { filter } from 'rxjs';
import * as t from 'tidemark';

const total = t.sum((e) => e.v);
const keyed = (event$) => event$.pipe(t.keyBy((e) => e.key));
const half = (event$, parity) => keyed(event$.pipe(filter((e) => e.v % 2 === parity)));
const overKeys = (operator) => (event$, span, options) => keyed(event$).pipe(operator(span, options));
const overHalves = (operator) => (event$, span, options) =>
  half(event$, 0).pipe(operator(half(event$, 1), span, options));

const remember = (span) =>
  function* (e, { state, timers, timestamp }) {
    state.values.add(e.v);
    timers.set(timestamp + span);
    yield e.v;
  };
const forgetting = { state: { values: t.listState() }, onTimer: (_, { state }) => state.values.clear() };

export const operators = {
  'aggregate with ttl': overKeys((ttl, options) => t.aggregate(total, { ttl, ...options })),
  tumbling: overKeys((span, options) => t.windowBy(t.tumbling(span), total, options)),
  'sliding, max': overKeys((span, options) =>
    t.windowBy(
      t.sliding(span, span / 10),
      t.max((e) => e.v),
      options,
    ),
  ),
  'sliding, general path': overKeys((span, options) =>
    t.windowBy(t.sliding(span, span / 2), t.collect(), options),
  ),
  session: overKeys((span, options) => t.windowBy(t.session(span / 4), total, options)),
  'session with lateness': overKeys((span, options) =>
    t.windowBy(t.session(span / 4), total, { allowedLateness: span, ...options }),
  ),
  'trigger and evictor': overKeys((span, options) =>
    t.windowBy(t.tumbling(span), total, {
      trigger: t.countTrigger(2),
      evictor: t.countEvictor(3),
      ...options,
    }),
  ),
  coGroupWindow: overHalves((right$, span, options) =>
    t.coGroupWindow(right$, t.tumbling(span), (left, right) => [left.length - right.length], options),
  ),
  joinWindow: overHalves((right$, span, options) =>
    t.joinWindow(right$, t.tumbling(span), (a, b) => a.v + b.v, options),
  ),
  intervalJoin: overHalves((right$, span, options) =>
    t.intervalJoin(right$, { lower: 0, upper: span }, (a, b) => a?.v ?? b.v, { kind: 'full', ...options }),
  ),
  keyedProcess: overKeys((span, options) =>
    t.keyedProcess({ ...forgetting, onEvent: remember(span) }, options),
  ),
  coProcess: overHalves((right$, span, options) =>
    t.coProcess(right$, { ...forgetting, onLeft: remember(span), onRight: remember(span) }, options),
  ),
  trailing: overKeys((span, options) =>
    t.trailing({ most: { span, resolution: span / 10, of: t.max((e) => e.v) } }, options),
  ),
  matchPattern: overKeys((span, options) =>
    t.matchPattern(
      (p) =>
        p
          .begin('low', (e) => e.v < 3)
          .followedBy('high', (e) => e.v > 6)
          .within(span),
      options,
    ),
  ),
  dedupe: (event$, within, options) => event$.pipe(t.dedupe((e) => e.key, { within, ...options })),
  sortByTime: (event$, _, options) => event$.pipe(t.sortByTime(options)),
  toView: overKeys((keep, options) =>
    t.toView({ keep, limit: 10, orderBy: (a, b) => b.value.v - a.value.v, ...options }),
  ),
};

export const timed = (event$, maxDelay) => event$.pipe(t.withWatermark({ timestamp: (e) => e.ts, maxDelay }));
