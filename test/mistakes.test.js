// Mistakes that span operators, and would otherwise give a wrong result in silence.
import { of } from 'rxjs';
import * as t from 'tidemark';
import { expect, it } from 'vitest';
import { observe } from './support/streams.js';

const timed$ = of({ user: 'ada', ts: 1 }, { user: 'ada', ts: 2 }).pipe(
  t.withWatermark({ timestamp: (e) => e.ts }),
);
const keyed$ = timed$.pipe(t.keyBy((e) => e.user));
const failure = (code, text) => ({ code, message: expect.stringContaining(text) });
const anyEvent = (p) => p.begin('a', () => true);

it.each([
  ['dedupe', t.dedupe((result) => result.key, { within: 10 })],
  ['sortByTime', t.sortByTime()],
  ['matchPattern', t.matchPattern(anyEvent)],
  ['intervalJoin', (left$) => left$.pipe(t.intervalJoin(keyed$, { lower: 0, upper: 5 }, () => 1))],
])('%s refuses the results of count windows, until they are given a time', (name, operator) => {
  const pair$ = keyed$.pipe(t.windowBy(t.countWindow(2), t.count()));
  expect(observe(pair$.pipe(operator)).error).toMatchObject(failure('INVALID_TIMESTAMP', name));
  expect(observe(pair$.pipe(t.withWatermark({ timestamp: () => 1 }), operator)).completed).toBe(true);
});

it('lets a match at the end of the input through dedupe', () => {
  const unanswered = (p) =>
    anyEvent(p)
      .notFollowedBy(() => false)
      .within(100);
  const seen = observe(
    keyed$.pipe(
      t.matchPattern(unanswered),
      t.dedupe((match) => match.key, { within: 10 }),
    ),
  );
  expect([seen.values.length, seen.completed]).toEqual([1, true]);
});

it('shows the event of a side that has no key', () => {
  const { error } = observe(keyed$.pipe(t.joinWindow(timed$, t.tumbling(5), () => 1)));
  expect(error).toMatchObject(failure('INVALID_KEY', '{user: "ada", ts: 1}'));
});

it('refuses an async condition, which would always seem to hold', () => {
  const { error } = observe(keyed$.pipe(t.matchPattern((p) => p.begin('a', async () => false))));
  expect(error).toMatchObject(failure('INVALID_RESULT', 'mapAsync'));
});
