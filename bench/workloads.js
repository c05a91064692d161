// The workloads, as Tidemark pipelines and as hand-written loops.
import { filter, pipe, Subject } from 'rxjs';
import { aggregate, keyBy, session, sliding, sum, tumbling, windowBy, withWatermark } from 'tidemark';
import { DELAY, interval, lowThenHigh, rolling, sessions, sliced, timers, trailing } from './by-hand.js';

const windowed = (assigner) => (options) =>
  pipe(
    withWatermark({ timestamp: (e) => e.ts, maxDelay: DELAY }),
    keyBy((e) => e.key),
    windowBy(
      assigner,
      sum((e) => e.v),
      options,
    ),
  );

export const workloads = [
  {
    name: 'running sum',
    target: 0.8,
    byHand: rolling,
    pipeline: (options) =>
      pipe(
        keyBy((e) => e.key),
        aggregate(
          sum((e) => e.v),
          options,
        ),
      ),
  },
  {
    name: 'tumbling, 1 min',
    target: 0.8,
    byHand: sliced(60_000, 60_000),
    pipeline: windowed(tumbling('1m')),
  },
  {
    name: 'sliding, 10 min every 10 s',
    target: 0.6,
    byHand: sliced(600_000, 10_000),
    pipeline: windowed(sliding('10m', '10s')),
  },
  { name: 'sessions, 30 s gap', target: 0.6, byHand: sessions(30_000), pipeline: windowed(session('30s')) },
];

/** The operators that fraud checks are made of, from the exports of a build. `toNumber` makes a number of a result. */
export function fraudChecks(t) {
  const timed = t.withWatermark({ timestamp: (e) => e.ts, maxDelay: DELAY });
  const byKey = t.keyBy((e) => e.key);
  const half = (event$, parity) =>
    event$.pipe(
      filter((e) => e.v % 2 === parity),
      byKey,
    );
  const timerForEach = {
    onEvent: (_, context) => context.timers.set(context.timestamp + 30_000),
    onTimer: () => [1],
  };
  const pattern = (p) =>
    p
      .begin('low', (e) => e.v < 3)
      .followedBy('high', (e) => e.v > 6)
      .within('1m');
  return [
    {
      name: 'keyedProcess, a 30 s timer for each event',
      target: 0.5,
      byHand: timers(30_000),
      pipeline: (options) => pipe(timed, byKey, t.keyedProcess(timerForEach, options)),
    },
    {
      name: 'trailing, 1 min by 1 s',
      target: 0.4,
      byHand: trailing(60_000, 1000),
      pipeline: (options) =>
        pipe(
          timed,
          byKey,
          t.trailing({ total: { span: '1m', resolution: '1s', of: t.sum((e) => e.v) } }, options),
        ),
      toNumber: ({ value }) => value.total,
    },
    {
      name: 'intervalJoin, 30 s',
      target: 0.4,
      byHand: interval(30_000),
      pipeline: (options) =>
        pipe(timed, (event$) =>
          half(event$, 0).pipe(
            t.intervalJoin(half(event$, 1), { lower: 0, upper: '30s' }, (a, b) => a.v + b.v, options),
          ),
        ),
    },
    {
      name: 'matchPattern, two stages in 1 min',
      byHand: lowThenHigh(60_000),
      pipeline: (options) => pipe(timed, byKey, t.matchPattern(pattern, options)),
      toNumber: ({ value }) => value.low[0].v + value.high[0].v,
    },
  ];
}

/** Takes results in any order, and keeps enough of them to tell two runs apart. */
export class Tally {
  results = 0;
  total = 0;
  squares = 0;

  add = (value) => {
    this.results++;
    this.total += value;
    this.squares += value * value;
  };

  toString() {
    return `${this.results} results, total ${this.total}, sum of squares ${this.squares}`;
  }
}

/** Pushes the events through one Subject into whatever `connect(event$, emit)` subscribes to it. */
export function push(events, connect) {
  const tally = new Tally();
  const event$ = new Subject();
  connect(event$, tally.add);
  for (const event of events) event$.next(event);
  event$.complete();
  return String(tally);
}

/** For `push`: an operator whose results are `Keyed`. */
export const through =
  (operator, toNumber = (result) => result.value) =>
  (event$, emit) =>
    event$.pipe(operator).subscribe((result) => emit(toNumber(result)));

/** For `push`: a hand-written loop. */
export const looped = (byHand) => (event$, emit) => event$.subscribe(byHand(emit));
