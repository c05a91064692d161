// The four workloads, as Tidemark pipelines and as hand-written loops.
import { pipe, Subject } from 'rxjs';
import { aggregate, keyBy, session, sliding, sum, tumbling, windowBy, withWatermark } from 'tidemark';
import { DELAY, rolling, sessions, sliced } from './by-hand.js';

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
    target: 0.75,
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
    target: 0.7,
    byHand: sliced(60_000, 60_000),
    pipeline: windowed(tumbling('1m')),
  },
  {
    name: 'sliding, 10 min every 10 s',
    target: 0.5,
    byHand: sliced(600_000, 10_000),
    pipeline: windowed(sliding('10m', '10s')),
  },
  { name: 'sessions, 30 s gap', target: 0.5, byHand: sessions(30_000), pipeline: windowed(session('30s')) },
];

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
export const through = (operator) => (event$, emit) =>
  event$.pipe(operator).subscribe((result) => emit(result.value));
