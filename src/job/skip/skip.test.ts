import fc from 'fast-check';
import { catchError, concatMap, EMPTY, filter, map, scan, Subject } from 'rxjs';
import * as t from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { faulty } from '../../../test/support/jobs.js';
import { observe } from '../../../test/support/streams.js';

const PLACES = ['map', 'timestamp', 'filter', 'key', 'total', 'window', 'process', 'concatMap', 'result'];

/** Gives the event back, or throws if this is where it is poison. */
function at(place, event) {
  if (event.poison === place) throw new Error(place);
  return event;
}

/** A list that is changed in place before the throw, as a careless aggregator does. */
const listing = (place) => ({
  create: () => [],
  add: (list, event) => (list.push(event.n), at(place, event), list),
  result: (list) => list.join(),
});

/** Two branches of one source meet in a union. Each place is after an operator that the event has already changed. */
function start(store, isReplayable, log, onEventError) {
  const job = t.createJob('test', { store, checkpointEvery: Infinity, onEventError });
  const [live$, sent] = [new Subject(), []];
  const event$ = isReplayable
    ? job.replayable('events', (after = -1) => {
        const missed = log.map((value, offset) => ({ value, offset })).slice(after + 1);
        return { subscribe: (to) => (missed.forEach((item) => to.next(item)), to.add(live$.subscribe(to))) };
      })
    : job.source('events', live$.pipe(map(({ value }) => value)));
  const timed = (id) =>
    event$.pipe(
      map((e) => at('map', e)),
      t.withWatermark({ id, timestamp: (e) => at('timestamp', e).ts, maxDelay: 3 }),
    );
  const keyed$ = t
    .union(timed('left'), timed('right').pipe(filter((e) => at('filter', e).n < 0)))
    .pipe(t.keyBy((e) => at('key', e).key));
  const send = (batch) => void sent.push(...batch.map(({ value }) => value.value));
  const last = { create: () => ({}), add: (_, event) => event, result: (event) => event };
  const seen = [
    keyed$.pipe(t.aggregate(listing('total'), { id: 'totals' }), t.deliver({ id: 'out', send })),
    keyed$.pipe(
      t.windowBy(
        t.session(4),
        { ...listing('window'), merge: (a, b) => [...a, ...b] },
        { id: 'windows', onLate() {} },
      ),
      t.toView({ id: 'view' }),
    ),
    keyed$.pipe(
      t.trailing({ n: { span: 8, of: t.sum((e) => at('process', e).n) } }, { id: 'recent', onLate() {} }),
    ),
    keyed$.pipe(
      t.aggregate(last, { id: 'last' }),
      concatMap((result) => (at('concatMap', result.value), [result])),
      t.aggregate(t.count(), { id: 'counts' }),
    ),
    keyed$.pipe(
      t.aggregate(last, { id: 'end' }),
      map(({ value }) => at('result', value).n),
    ),
  ].map((result$) => observe(result$));
  return { job, live$, sent, seen };
}

async function run(isReplayable, steps, onEventError) {
  const store = t.memoryStore();
  const [log, sent, emitted] = [[], [], []];
  let life = start(store, isReplayable, log, onEventError);
  const finish = async () => {
    await life.job.drain();
    await life.job.close();
    sent.push(...life.sent);
    // How often a view emits depends on the clock.
    emitted.push(life.seen.filter((_, index) => index !== 1).map(({ values }) => values));
    expect(life.seen.map(({ error }) => error)).toEqual(Array(5).fill(undefined));
  };
  for (const step of steps) {
    if (step === 'checkpoint') await life.job.checkpoint();
    else if (step === 'restart') {
      await finish();
      life = start(store, isReplayable, log, onEventError);
    } else life.live$.next({ value: step, offset: log.push(step) - 1 });
  }
  await finish();
  const { job } = life;
  const values = ['totals', 'recent', 'counts'].map((id) => ['a', 'b'].map((key) => job.get(id, key)));
  const { operators, sources } = job.status;
  return {
    skipped: sources.events.skipped,
    outcome: { sent, emitted, values, operators, view: life.seen[1].values.at(-1) },
  };
}

it('gives the results and the state of a run without the skipped events, wherever they throw', async () => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const event = fc.record({
    key: fc.constantFrom('a', 'b'),
    ts: fc.nat(40),
    poison: fc.option(fc.constantFrom(...PLACES), { freq: 2 }),
  });
  const step = fc.oneof({ weight: 8, arbitrary: event }, fc.constantFrom('checkpoint', 'restart'));
  await fc.assert(
    fc.asyncProperty(
      fc.boolean(),
      fc.array(step, { maxLength: 25, size: 'max' }),
      async (isReplayable, drawn) => {
        const steps = drawn.map((each, n) => (each.key ? { ...each, n } : each));
        // A late event never gets as far as an aggregator, and so is no poison there.
        const thrown = new Set();
        const skipping = await run(isReplayable, steps, (_, { n }) => (thrown.add(n), 'skip'));
        const clean = await run(
          isReplayable,
          steps.filter(({ n }) => !thrown.has(n)),
        );
        expect(skipping).toEqual({ skipped: thrown.size, outcome: clean.outcome });
        const certain = steps.filter(({ poison }) => poison && !['window', 'process'].includes(poison));
        expect(certain.filter(({ n }) => !thrown.has(n))).toEqual([]);
      },
    ),
    { numRuns: 40 },
  );
});

describe('onEventError', () => {
  function adding(onEventError, store = t.memoryStore(), between = map((keyed) => keyed), options = {}) {
    const job = t.createJob('test', { store, onEventError });
    const event$ = new Subject();
    const add = (total, text) => total + JSON.parse(text);
    const seen = observe(
      job.source('events', event$).pipe(
        t.keyBy(() => 'k'),
        between,
        t.aggregate({ create: () => 0, add, result: (total) => total }, { id: 'sum', ...options }),
      ),
    );
    const push = (...texts) => (texts.forEach((text) => event$.next(text)), job.checkpoint());
    return { job, seen, push, totals: () => seen.values.map(({ value }) => value) };
  }

  it('is given the error and the event, and nothing is emitted twice', async () => {
    const onEventError = vi.fn(() => 'skip');
    const { job, push, totals } = adding(onEventError);
    await push(...Array(2500).fill('1'), 'x', '2');
    expect(onEventError.mock.calls).toEqual([[expect.any(SyntaxError), 'x']]);
    expect([totals().length, totals().at(-1)]).toEqual([2501, 2502]);
    expect(job.status).toMatchObject({ health: 'ok', sources: { events: { events: 2502, skipped: 1 } } });
  });

  it('leaves the memory of RxJS operators as it is', async () => {
    const numbering = scan(({ n }, keyed) => ({ ...keyed, n: n + 1, value: `${n + 1}` }), { n: 0 });
    const parsing = map((keyed) => (keyed.n === 2 ? JSON.parse('') : keyed));
    const { push, totals } = adding(
      () => 'skip',
      undefined,
      (keyed$) => keyed$.pipe(numbering, parsing),
    );
    await push(0, 0, 0);
    expect(totals()).toEqual([1, 4]);
  });

  it('covers a function within keepTime', async () => {
    const parsing = t.keepTime(map((keyed) => (JSON.parse(keyed.value), keyed)));
    const { job, push, totals } = adding(() => 'skip', undefined, parsing);
    await push('1', 'x', '2', 'y', '3');
    expect([totals(), job.status.sources.events.skipped]).toEqual([[1, 3, 6], 2]);
  });

  it('does not bring back what a wall timer has expired', async () => {
    vi.useFakeTimers();
    const { job, push } = adding(() => 'skip', undefined, undefined, { ttl: 100 });
    await push('1');
    await vi.advanceTimersByTimeAsync(100);
    await push('2', 'x', '3');
    expect(job.get('sum', 'k')).toBe(5);
  });

  it.each([
    ['returns anything else', () => {}, SyntaxError],
    ['throws', () => null.skip, TypeError],
  ])('fails the job if it %s', async (_, onEventError, type) => {
    const { push, seen } = adding(onEventError);
    await expect(push('1', 'x')).rejects.toBeInstanceOf(type);
    expect(seen.error).toBeInstanceOf(type);
  });

  it('leaves to catchError what it does not skip', async () => {
    const catching = (keyed$) =>
      keyed$.pipe(
        map(() => JSON.parse('')),
        catchError(() => EMPTY),
      );
    const { job, push, seen } = adding(() => {}, undefined, catching);
    await push('1');
    expect([seen.completed, job.status.health]).toEqual([true, 'ok']);
  });

  it('skips an event of the inbox too, for good', async () => {
    vi.spyOn(console, 'warn').mockImplementation(() => {});
    const control = faulty();
    const first = adding(() => 'skip', control.store);
    control.beforeWrite = () => Promise.reject(new Error('full'));
    await first.push('1', 'x', '2').catch(() => first.job.close().catch(() => {}));
    for (const onEventError of [() => 'skip', undefined]) {
      const { job } = adding(onEventError, control.inner);
      await job.close();
      expect([job.get('sum', 'k'), job.status.sources.events.skipped]).toEqual([3, 1]);
    }
  });
});
