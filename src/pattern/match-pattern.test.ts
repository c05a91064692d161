import { filter, from, range, Subject, take, tap } from 'rxjs';
import { keyBy, matchPattern, withWatermark } from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { hasData, isPageView, readEvents } from '../../test/support/data.js';
import { observe } from '../../test/support/streams.js';

const is = (letter) => (event) => event.startsWith(letter);
const always = () => true;
const never = () => false;
const aThenB = (p) => p.begin('a', is('a')).followedBy('b', is('b'));

/** `'a1 b2'` is the event `a1` at 1 ms and `b2` at 2 ms, of one key. */
const match = (text, pattern, options = {}) =>
  from(text.split(' ')).pipe(
    withWatermark({ timestamp: (event) => Number(event.slice(1)) }),
    keyBy(() => 'k'),
    matchPattern(pattern, options),
  );

const spell = ({ value }) => Object.values(value).flat().join(' ');
const matchesOf = (text, pattern) => observe(match(text, pattern)).values.map(spell);

/** The numbers below `count`, each at its own time. */
const matchNumbers = (count, keyOf, pattern, maxDelay = 0) =>
  observe(
    range(0, count).pipe(
      withWatermark({ timestamp: (n) => n, maxDelay }),
      keyBy(keyOf),
      matchPattern(pattern),
    ),
  );

/** Sends each event with the clock at its own time, so that one which is much earlier corrects the clock. */
function matchOnClock(events, keyOf, pattern, options) {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  vi.useFakeTimers();
  const timestamp = (event) => Number(event.slice(1));
  const event$ = new Subject();
  const { values } = observe(
    event$.pipe(withWatermark({ timestamp, maxAhead: 10 }), keyBy(keyOf), matchPattern(pattern, options)),
  );
  for (const event of events) {
    vi.setSystemTime(timestamp(event));
    event$.next(event);
  }
  return values;
}

describe('time', () => {
  it('times out what began in the future when the clock is corrected, and keeps what began before', () => {
    const events = ['a0', 'a100', 'a1', 'b2', 'x3'];
    const pattern = (p) => aThenB(p).within(1000);
    const values = matchOnClock(events, () => 'k', pattern, { timeouts: true });

    expect(values.map((match) => [spell(match), match.timedOut])).toEqual([
      ['a100', true],
      ['a0 b2', false],
      ['a1 b2', false],
    ]);
  });

  it('does not bring back what has timed out when the clock is corrected', () => {
    // The correction takes time on to 1610, which is past the first deadline alone.
    const events = ['a5', 'a20', 'x816', 'x20', 'b21', 'x22'];
    const pattern = (p) => aThenB(p).within(1600);
    const values = matchOnClock(events, (event) => event.startsWith('x'), pattern);

    expect(values.map(spell)).toEqual(['a20 b21']);
  });

  it('matches a millisecond short of within, and times out at it with the deadline as timestamp', () => {
    const { events } = record(match('a0 a1 b5', (p) => aThenB(p).within(5), { timeouts: true }));

    expect(events).toEqual([
      { timestamp: 5, value: { key: 'k', value: { a: ['a0'] }, timedOut: true } },
      { timestamp: 5, value: { key: 'k', value: { a: ['a1'], b: ['b5'] }, timedOut: false } },
    ]);
  });

  it('sorts events, waits for the watermark, and gives one on the watermark to onLate', () => {
    const onLate = vi.fn();
    const input = testInput();
    const { values } = record(
      input.event$.pipe(
        keyBy(() => 'k'),
        matchPattern(aThenB, { onLate }),
      ),
    );
    input.push('b', -1);
    input.push('a', -2);
    input.watermark(-2);
    input.push('a late', -2);
    expect(values).toEqual([]);
    input.watermark(-1);

    expect(values).toEqual([{ key: 'k', value: { a: ['a'], b: ['b'] } }]);
    expect(onLate.mock.calls).toEqual([[{ key: 'k', value: 'a late' }]]);
  });

  it('finds an absence on a silent stream, with advanceAfter', () => {
    vi.useFakeTimers({ now: 0 });
    const event$ = new Subject();
    const { values } = observe(
      event$.pipe(
        withWatermark({ timestamp: () => 0, advanceAfter: '1s' }),
        keyBy(() => 'k'),
        matchPattern((p) => p.begin('a', is('a')).notFollowedBy(is('b')).within('1m')),
      ),
    );
    event$.next('a');
    vi.advanceTimersByTime(59_000);
    expect(values).toEqual([]);
    vi.advanceTimersByTime(3_000);

    expect(values.map(spell)).toEqual(['a']);
  });

  it('refuses events without a timestamp', () => {
    expect(observe(from(['a']).pipe(keyBy(String), matchPattern(aThenB))).error.code).toBe('NO_TIME');
  });
});

describe('conditions', () => {
  it('see the events that their own partial match has taken', () => {
    const seen = [];
    const look = (event, soFar) => {
      if (event === 'c4')
        seen.push([soFar.first('b'), soFar.last('b'), soFar.count('b'), soFar.all('b'), soFar.last('a')]);
      return false;
    };
    matchesOf('a1 b2 b3 c4', (p) => aThenB(p).oneOrMore().optional().next('c', look));

    expect(seen).toEqual([['b2', 'b3', 2, ['b2', 'b3'], 'a1']]);
  });

  it('see nothing of a stage that was left out', () => {
    const isBare = (_, soFar) => soFar.last('b') === undefined && soFar.count('b') === 0;

    expect(matchesOf('a1 b2 c3', (p) => aThenB(p).optional().next('c', isBare))).toEqual(['a1 b2']);
  });

  it('error the stream when they ask for an unknown stage', () => {
    const { error } = observe(match('a1', (p) => p.begin('a', (_, soFar) => soFar.count('z') > 0)));

    expect(error.message).toMatch(/must be one of "a"; got "z"/);
  });
});

describe('rules', () => {
  it('keeps the longest of tied matches under a skip strategy', () => {
    const pattern = (p) => p.begin('a', is('a')).oneOrMore().followedBy('b', is('b')).skipPastLastEvent();

    expect(matchesOf('a1 a2 x3 a4 b5', pattern)).toEqual(['a1 a2 a4 b5']);
  });

  it('matches an absence after a loop, though the key has no later event', () => {
    const pattern = (p) =>
      p.begin('a', is('a')).oneOrMore().notFollowedBy(is('b')).within(9).skipPastLastEvent();

    expect(matchesOf('a1 a2', pattern)).toEqual(['a1 a2']);
    expect(matchesOf('a1 a2 b3', pattern)).toEqual([]);
  });

  it('applies each of several negations', () => {
    const pattern = (p) =>
      p.begin('a', is('a')).notNext(is('x')).notFollowedBy(is('y')).notFollowedBy(is('z')).within(5);

    expect(matchesOf('a1 x2 a11 o12 y13 a21 o22 z23 a31 o32 x33', pattern)).toEqual(['a31']);
  });

  it('waits for the next event when only optional stages follow a notNext', () => {
    const pattern = (p) => p.begin('a', is('a')).notNext(is('x')).followedBy('b', is('b')).optional();

    expect(matchesOf('a1 x2 a3 o4 b5', pattern)).toEqual(['a3', 'a3 b5']);
  });

  it('takes any text as the name of a stage', () => {
    const { values } = observe(match('a1', (p) => p.begin('__proto__', always)));

    expect(Object.entries(values[0].value)).toEqual([['__proto__', ['a1']]]);
  });
});

describe('as an operator', () => {
  it('matches what still waits when the input completes', () => {
    expect(observe(match('a1 b1', aThenB))).toMatchObject({ values: [{ key: 'k' }], completed: true });
  });

  it('passes on what a condition throws', () => {
    const failure = new Error('no');
    const fail = () => {
      throw failure;
    };

    expect(observe(match('a1', (p) => p.begin('a', fail))).error).toBe(failure);
  });

  it('stops a synchronous source when unsubscribed', () => {
    const read = vi.fn();
    const first$ = range(0, 100).pipe(
      tap(read),
      withWatermark({ timestamp: (n) => n }),
      keyBy(() => 0),
      matchPattern((p) => p.begin('a', always)),
      take(1),
    );

    expect(observe(first$).values).toEqual([{ key: 0, value: { a: [0] } }]);
    expect(read).toHaveBeenCalledTimes(2);
  });
});

describe('cost', () => {
  it.each([
    ['one key', () => 0],
    ['a key for each event', (n) => n],
  ])('asks a waiting stage about twice for each event, with %s', (_, keyOf) => {
    const where = vi.fn(never);
    const { completed } = matchNumbers(1000, keyOf, (p) => p.begin('a', always).followedBy('b', where));

    expect(completed).toBe(true);
    // Once for those that wait, as soon as they are more than a few, and once for the newest.
    expect(where.mock.calls.length).toBeLessThan(2050);
  });

  it('follows a loop too long for the call stack', () => {
    const isRising = (n, soFar) => n < 20_000 && n > (soFar.last('rise') ?? soFar.last('start'));
    const { values } = matchNumbers(
      20_001,
      () => 0,
      (p) =>
        p
          .begin('start', (n) => n === 0)
          .next('rise', isRising)
          .oneOrMore()
          .greedy()
          .next('end', always),
      // All in one turn, or a cache that keeps losing the key would read the whole loop for each event.
      20_001,
    );

    expect(values.map(({ value }) => [value.rise.length, value.end])).toEqual([[19_999, [20_000]]]);
  });

  it('refuses a key with more than 100,000 partial matches', () => {
    const pattern = (p) => p.begin('a', always).oneOrMore().allowCombinations().next('b', never);
    const { error } = matchNumbers(40, () => 'hot', pattern);

    expect(error.code).toBe('LIMIT_REACHED');
    expect(error.message).toMatch(/the key "hot" has more than 100000 partial matches.*within/);
  });
});

describe.skipIf(!hasData)('on the NASA log', () => {
  it('finds the visitors who reach each step of the funnel', () => {
    const { values } = observe(
      from(readEvents('nasa-http')).pipe(
        withWatermark({ timestamp: (row) => row.ts }),
        filter(isPageView),
        keyBy((row) => row.visitor),
        matchPattern(
          (p) =>
            p
              .begin('home', ({ path }) => path === '/' || path === '/ksc.html')
              .followedBy('list', ({ path }) => path === '/shuttle/missions/missions.html')
              .followedBy('mission', ({ path }) => /^\/shuttle\/missions\/[^/]+\/mission-/.test(path))
              .within('30m'),
          { timeouts: true },
        ),
      ),
    );
    const visitorsAt = (step) =>
      new Set(values.filter(({ value }) => value[step]).map(({ key }) => key)).size;

    expect(['home', 'list', 'mission'].map(visitorsAt)).toEqual([1162, 133, 89]);
  });
});
