// A user's CommonJS tests, with no set-up. They run on the installed package, with and without jsdom.
const v8 = require('node:v8');
const { of, Subject } = require('rxjs');
const {
  aggregate,
  count,
  createJob,
  keyBy,
  memoryStore,
  reduce,
  toDeltas,
  toTable,
  toView,
} = require('tidemark');
const {
  keyedProcess,
  session,
  tumbling,
  valueState,
  windowAll,
  withProcessingTime,
  withWatermark,
} = require('tidemark');
const { checkRecovery, record } = require('tidemark/testing');

/** What Node's own modules make is of another realm than a test's. */
const foreign = (value) => v8.deserialize(v8.serialize(value));

const byKey = keyBy((e) => e.key);

function start(options) {
  const job = createJob('test', { store: memoryStore(), ...options });
  const event$ = new Subject();
  return { job, push: (event) => event$.next(event), source$: job.source('events', event$) };
}

jest.setTimeout(60_000);
afterEach(() => jest.useRealTimers());

test('loads each entry point that needs no other package', () => {
  const entries = Object.keys(require('tidemark/package.json').exports).filter(
    (entry) => !/playwright|localforage|json/.test(entry),
  );
  for (const entry of entries) expect(Object.keys(require(entry.replace('.', 'tidemark')))).not.toEqual([]);
});

describe.each(['real', 'fake'])('with %s timers', (timers) => {
  beforeEach(() => timers === 'fake' && jest.useFakeTimers());

  test('restores collections, dates and buffers, of any realm', async () => {
    const store = memoryStore();
    const data = { set: new Set([1]), map: new Map([['a', [new Date(5)]]]), bytes: Uint8Array.of(1) };
    const values = { own: data, foreign: foreign(data), buffer: Buffer.from('hi') };
    const open = () => {
      const run = start({ store });
      run.source$
        .pipe(
          byKey,
          reduce((_, last) => last, { id: 'last' }),
        )
        .subscribe();
      return run;
    };
    const before = open();
    for (const [key, value] of Object.entries(values)) before.push({ key, value });
    await before.job.close();
    const { job } = open();
    await job.ready;

    const restored = Object.keys(values).map((key) => job.get('last', key).value);
    expect(restored).toStrictEqual([data, data, Buffer.from('hi')]);
    await job.close();
  });

  test('takes a checkpoint of many slices, and does what is loaded on first use', async () => {
    const { job, push, source$ } = start({ onEventError: () => 'skip' });
    source$.pipe(byKey, aggregate(count(), { id: 'totals' })).subscribe();
    const lines = record(job.replayable('lines', () => [{ value: 'a', offset: 1 }]));
    for (let key = 0; key < 2000; key++) push({ key });
    push({ key: {} });
    await job.drain();
    const snapshot = await job.export();
    await job.forget(7);
    expect([job.keys('totals').length, lines.values]).toEqual([1999, ['a']]);
    await job.importStream(
      (async function* () {
        yield Buffer.from(snapshot);
      })(),
    );
    expect(job.get('totals', 7)).toBe(1);
    await job.destroy();
  });

  test("gives each key a copy of its initial state, in the test's own realm", () => {
    const state = { seen: valueState({ ids: new Set(), since: new Date(5) }) };
    const onEvent = (event, { state: { seen } }) => {
      seen.get().ids.add(event.id);
      return [seen.get()];
    };
    const { values, error } = record(
      of({ key: 'a', id: 1 }, { key: 'b', id: 2 }).pipe(byKey, keyedProcess({ state, onEvent })),
    );

    expect(error).toBeUndefined();
    expect(values.at(-1).value).toStrictEqual({ ids: new Set([2]), since: new Date(5) });
  });

  test('checks recovery', () =>
    checkRecovery([{ key: 'a' }, { key: 'a' }], (e$) => e$.pipe(byKey, aggregate(count(), { id: 'n' }))));
});

test("takes another realm's date as a timestamp, and its equal rows as no change", () => {
  const row = { key: 'a', at: new Date(15), tags: new Set(['x']) };
  const row$ = of(foreign(row), foreign(row), row);
  const windows = record(
    row$.pipe(withWatermark({ timestamp: (e) => e.at }), windowAll(tumbling(10), count())),
  );

  expect(windows.values).toMatchObject([{ window: { start: 10 }, value: 3 }]);
  expect(record(row$.pipe(byKey, toTable(), toDeltas({ every: 0 }))).values.flat()).toHaveLength(1);
  expect(record(row$.pipe(byKey, toTable())).values).toHaveLength(1);
});

describe.each([{}, { doNotFake: ['performance'] }])('fake timers with %j', (options) => {
  beforeEach(() => jest.useFakeTimers(options));

  async function expectAfter(millis, read, before, after) {
    await jest.advanceTimersByTimeAsync(millis - 1);
    expect(read()).toEqual(before);
    await jest.advanceTimersByTimeAsync(1);
    expect(read()).toEqual(after);
  }

  test('end a session in processing time', async () => {
    const { job, push, source$ } = start();
    const { values } = record(
      source$.pipe(withProcessingTime(), windowAll(session('30m'), count(), { id: 'visits' })),
    );
    push('click');
    await job.checkpoint();
    await expectAfter(30 * 60_000, () => values.length, 0, 1);
    await job.close();
    expect(jest.getTimerCount()).toBe(0);
  });

  test('move event time on after a silence, which setting the clock is not', async () => {
    const event$ = new Subject();
    const { values } = record(
      event$.pipe(
        withWatermark({ timestamp: (t) => t, advanceAfter: '2s' }),
        windowAll(tumbling(10), count()),
      ),
    );
    event$.next(Date.now());
    jest.setSystemTime(Date.now() + 60_000);
    await expectAfter(2000, () => values.length, 0, 1);
  });

  test('pace a view', async () => {
    const event$ = new Subject();
    const { values } = record(event$.pipe(byKey, aggregate(count()), toView({ every: '1s' })));
    for (const wait of [400, 0]) {
      event$.next({ key: 'a' });
      await jest.advanceTimersByTimeAsync(wait);
    }
    await expectAfter(600, () => values.at(-1)[0].value, 1, 2);
  });
});

describe('with a second copy of the library and of RxJS', () => {
  let other;
  jest.isolateModules(() => (other = { ...require('rxjs'), ...require('tidemark') }));

  test('takes its Observables, its operators from RxJS and its stores', async () => {
    const job = createJob('test', { store: other.memoryStore() });
    const event$ = other.of({ key: 'a' }, { key: 'b' });
    job
      .source('events', event$)
      .pipe(
        other.map(() => ({ key: 'all' })),
        byKey,
        aggregate(count(), { id: 'n' }),
      )
      .subscribe();
    await job.close();
    expect(job.get('n', 'all')).toBe(2);
  });

  test('refuses to mix their stateful operators, rather than leave state unsaved', async () => {
    const { job, source$ } = start();
    const { error } = record(source$.pipe(byKey, other.aggregate(count(), { id: 'n' })));
    expect(error).toMatchObject({ code: 'NO_JOB' });
    await job.close();
  });
});
