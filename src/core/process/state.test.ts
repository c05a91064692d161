import fc from 'fast-check';
import { of, Subject } from 'rxjs';
import {
  createJob,
  keyedProcess,
  listState,
  mapState,
  memoryStore,
  processEvents,
  valueState,
} from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { statusOf } from '../../../test/support/jobs.js';
import { restartable } from '../../../test/support/restartable.js';
import { strict } from '../../../test/support/strict-backend.js';

const declare = (options) => ({
  value: valueState(undefined, options),
  list: listState(options),
  map: mapState(options),
});
const read = ({ value, list, map }) =>
  structuredClone({ value: value.get(), list: list.get(), map: [...map], sizes: [list.size, map.size] });

/** Each action on real state, and on a model whose three parts are arrays of `{ name, box, until }`. */
const ACTIONS = {
  'value.set': [(s, n) => s.value.set({ n }), (m, item) => (m.value = [renewed(m.value[0], item)])],
  'value.clear': [(s) => s.value.clear(), (m) => (m.value = [])],
  'value in place': [(s) => bump(s.value.get()), (m) => bump(m.value[0]?.box)],
  'list.add': [(s, n) => s.list.add({ n }), (m, item) => m.list.push(item)],
  'list.set': [(s, n) => s.list.set([{ n }]), (m, item) => (m.list = [item])],
  'list.clear': [(s) => s.list.clear(), (m) => (m.list = [])],
  'list in place': [(s, n) => bump(s.list.get()[n]), (m, { name }) => bump(m.list[name]?.box)],
  'map.set': [
    (s, n) => s.map.set(n, { n }),
    (m, item) => (entry(m, item) ? renewed(entry(m, item), item) : m.map.push(item)),
  ],
  'map.delete': [(s, n) => s.map.delete(n), (m, { name }) => (m.map = m.map.filter((e) => e.name !== name))],
  'map.clear': [(s) => s.map.clear(), (m) => (m.map = [])],
  'map in place': [(s, n) => bump(s.map.get(n)), (m, item) => bump(entry(m, item)?.box)],
  'map values in place': [(s) => [...s.map.values()].map(bump), (m) => m.map.map(({ box }) => bump(box))],
};
const bump = (box) => box && (box.n += 10);
const entry = (model, { name }) => model.map.find((other) => other.name === name);
const renewed = (old, item) =>
  Object.assign(old ?? {}, item, { until: Math.max(old?.until ?? 0, item.until) });

function expire(model, time) {
  for (const part of ['value', 'list', 'map']) model[part] = model[part].filter(({ until }) => time < until);
}

function readModel({ value, list, map }) {
  return structuredClone({
    value: value[0]?.box,
    list: list.map(({ box }) => box),
    map: map.map(({ name, box }) => [name, box]),
    sizes: [list.length, map.length],
  });
}

const step = fc.record({
  key: fc.constantFrom('', '__proto__'),
  action: fc.constantFrom(...Object.keys(ACTIONS), 'map.set', 'map.set', 'list.add', 'list.add'),
  n: fc.nat(2),
  ahead: fc.integer({ min: 1, max: 8 }),
  advance: fc.constantFrom(0, 0, 0, 3),
  // Reading everything marks it as changed, and so must be rare if a lost change is to show.
  looks: fc.constantFrom(false, false, false, true),
  restarts: fc.constantFrom(false, false, true),
});

it.each([Infinity, 10])('agrees with a naive model through restarts, with a ttl of %s', async (ttl) => {
  const operator = keyedProcess(
    {
      state: declare({ ttl }),
      *onEvent({ action, n, looks }, { state }) {
        if (looks) yield read(state);
        ACTIONS[action][0](state, n);
      },
    },
    { id: 'p' },
  );
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 60 }), async (steps) => {
      const running = await restartable((event$) => event$.pipe(operator));
      const models = new Map(steps.map(({ key }) => [key, { value: [], list: [], map: [] }]));
      const expected = [];
      let watermark = 0;
      for (const { key, ahead, advance, restarts, ...value } of steps) {
        const model = models.get(key);
        const time = watermark + ahead;
        running.left.push({ key, value }, time);
        const touched = value.looks ? ['value', 'list', 'map'] : [/^\w+/.exec(value.action)[0]];
        for (const part of touched) model[part] = model[part].filter(({ until }) => time < until);
        if (value.looks) expected.push({ key, value: readModel(model) });
        ACTIONS[value.action][1](model, { name: value.n, box: { n: value.n }, until: time + ttl });
        running.left.watermark((watermark += advance));
        for (const each of models.values()) expire(each, watermark + 1);
        if (restarts) await running.restart();
        const holding = [...models.values()].filter((each) => Object.values(each).flat().length > 0);
        expect((await running.status()).operators.p.keys).toBe(holding.length);
        const { sizes: _, map, ...rest } = readModel(model);
        expect(running.job.get('p', key)).toEqual(
          holding.includes(model) ? { ...rest, map: new Map(map) } : undefined,
        );
      }
      await running.job.close();
      expect(running.values).toEqual(expected);
    }),
    { numRuns: 20 },
  );
});

describe('the initial value', () => {
  class Cart {
    items = [];
  }
  const fill = (initial) =>
    keyedProcess({
      state: { cart: valueState(initial) },
      onEvent: (item, { state }) => [state.cart.get().items.push(item)],
    });

  // Outside a job there is no codec for a class.
  const initials = [{ items: [] }, () => (strict.isOn ? { items: [] } : new Cart())];

  it.each(initials)('is each key’s own, and keeps changes in place', (initial) => {
    const event$ = of(...['a', 'b', 'a'].map((key) => ({ key, value: 0 })));
    expect(record(event$.pipe(fill(initial))).values.map(({ value }) => value)).toEqual([1, 1, 2]);
  });

  it.each([new Cart(), { inner: new Map([[1, new Cart()]]) }, { act() {} }])(
    'is refused if a copy would differ from it',
    (initial) => expect(() => valueState(initial)).toThrow(/a function that makes it/),
  );
});

describe('ttl', () => {
  const write = ({ value, list, map }) => [value.set(1), list.add(1), map.set(1, 1)];
  const FULL = { value: 1, list: [1], map: [[1, 1]], sizes: [1, 1] };
  const EMPTY = { value: undefined, list: [], map: [], sizes: [0, 0] };

  it.each([
    ['a watermark', (input) => input.watermark(100)],
    ['a flush', (input) => input.end()],
  ])('shows timers the state of their own moment, when fired by %s', (_, fire) => {
    const input = testInput();
    const operator = processEvents({
      state: declare({ ttl: 10 }),
      onEvent(_event, { state, timers }) {
        write(state);
        timers.set(9);
        timers.set(10);
      },
      onTimer: (_timer, { state }) => [read(state)],
    });
    const output = record(input.event$.pipe(operator));
    input.push('a', 0);
    fire(input);
    expect(output.values).toEqual([FULL, EMPTY]);
  });

  it('runs on the clock where there is no event time', () => {
    vi.useFakeTimers();
    const act$ = new Subject();
    const operator = processEvents({
      state: declare({ ttl: '1s' }),
      onEvent: (act, { state }) => [act(state)],
    });
    const output = record(act$.pipe(operator));
    act$.next(write);
    vi.advanceTimersByTime(999);
    act$.next(read);
    vi.advanceTimersByTime(1);
    act$.next(read);
    expect(output.values.slice(1)).toEqual([FULL, EMPTY]);
    expect(vi.getTimerCount()).toBe(0);
  });

  it('refuses a bad option', () => {
    expect(() => listState({ ttl: 0 })).toThrow(/listState: ttl must be/);
    expect(() => mapState({ tll: 1 })).toThrow(/"tll"/);
  });
});

describe('in a job', () => {
  /** The events are indexes into `acts`, since a job's events are plain data. */
  const acting =
    (state, ...acts) =>
    (event$) =>
      event$.pipe(processEvents({ state, onEvent: (n, ctx) => [acts[n](ctx.state)] }, { id: 'p' }));

  it('keeps a state that is no longer declared, and refuses one that has changed its kind', async () => {
    const original = acting({ a: listState() }, ({ a }) => (a.add(1), a.size));
    const running = await restartable(original);
    running.left.push(0, 0);
    await running.restart({ pipeline: acting({ b: mapState() }, ({ b }) => b.size) });
    running.left.push(0, 0);
    await running.restart();
    running.left.push(0, 0);
    await running.restart({ pipeline: acting({ a: mapState() }) }).catch(() => {});
    expect(running.values).toEqual([1, 0, 2]);
    expect(running.output.error).toMatchObject({
      code: 'STATE_MISMATCH',
      message: expect.stringMatching(/"p".*"a"/),
    });
  });

  // That a row's list has only grown is known of the heap's own arrays, not of copies.
  it.each(strict.isOn ? [{ ttl: 10 }] : [{}, { ttl: 10 }])(
    'writes only the new item of a list and the changed entry of a map',
    async (options) => {
      const fill = ({ list, map }) => {
        for (let n = 0; n < 1000; n++) list.add({ n });
        for (let n = 0; n < 1000; n++) map.set(n, { n });
      };
      const change = ({ list, map }) => [list.add({ n: list.size }), map.get(7).n++];
      const running = await restartable(acting(declare(options), fill, change));
      const bytesFor = async (act) => {
        running.left.push(act, 0);
        await running.job.checkpoint();
        return (await running.status()).lastCheckpoint.bytes;
      };
      const [all, delta] = [await bytesFor(0), await bytesFor(1)];
      await running.job.close();
      expect(delta).toBeLessThan(all / 30);
    },
  );

  it('shows job.get the initial value of an empty state, and nothing whose time on the clock is up', async () => {
    vi.useFakeTimers({ now: 0 });
    const job = createJob('get', { store: memoryStore(), checkpointEvery: Infinity });
    const event$ = new Subject();
    const state = { ...declare({ ttl: 10 }), unset: valueState(() => ({ n: 0 })) };
    const onEvent = (_, { state: { value, list, map } }) => [value.set(1), list.add(1), map.set(1, 1)];
    record(job.source('events', event$).pipe(processEvents({ state, onEvent }, { id: 'p' })));
    await job.ready;
    event$.next(0);
    await job.checkpoint();
    vi.setSystemTime(9);
    expect(job.get('p', null)).toEqual({ value: 1, list: [1], map: new Map([[1, 1]]), unset: { n: 0 } });
    vi.setSystemTime(10);
    expect(job.get('p', null)).toBeUndefined();
    expect(statusOf(job).operators.p.entries).toBe(6);
    await job.close();
  });

  it('leaves no row or timer once everything has expired', async () => {
    const write = ({ value, list, map }) => [value.set(1), list.add(1), map.set(1, 1)];
    const running = await restartable(acting(declare({ ttl: 10 }), write));
    running.left.push(0, 0);
    await running.restart();
    running.left.watermark(8);
    expect((await running.status()).operators.p).toMatchObject({ keys: 1, entries: 6 });
    running.left.watermark(9);
    expect((await running.status()).operators.p).toMatchObject({ keys: 0, entries: 0 });
    await running.job.close();
  });

  it.each([{}, { ttl: 10 }])('migrates each value, item and entry', async (options) => {
    const write = ({ value, list, map }) => [value.set(1), list.set([2, 3]), map.set('k', 4)];
    const running = await restartable(acting(declare(options), write, read), { version: 1 });
    running.left.push(0, 0);
    await running.restart({ version: 2, migrate: (value) => value * 10 });
    running.left.push(1, 0);
    await running.job.close();
    expect(running.values[1]).toMatchObject({ value: 10, list: [20, 30], map: [['k', 40]] });
  });
});

it.runIf(strict.isOn).each([{}, { ttl: 100 }])(
  'reads only the entries that a handler asks for',
  (options) => {
    function readsWith(size) {
      const input = testInput();
      const onEvent = (n, { state: { map } }) => [map.get(n), map.set(n, n), map.size, map.keys().next()];
      record(input.event$.pipe(processEvents({ state: { map: mapState(options) }, onEvent })));
      for (let n = 0; n < size; n++) input.push(n, 0);
      strict.reads = 0;
      input.push(3, 1);
      return strict.reads;
    }
    expect(readsWith(500)).toBe(readsWith(5));
  },
);

it('lets a map change under its iterator, as a Map does', () => {
  function shuffle(map) {
    const seen = [];
    for (const n of [1, 2, 3]) map.set(n, n);
    for (const [n] of map) {
      if (seen.push(n) > 1) continue;
      map.delete(1);
      map.delete(2);
      map.set(1, 1);
    }
    return seen;
  }
  const operator = processEvents({ state: declare(), onEvent: (_, { state }) => shuffle(state.map) });
  expect(record(of(0).pipe(operator)).values).toEqual(shuffle(new Map()));
});

it('refuses an object as the key of a map', () => {
  const operator = processEvents({ state: declare(), onEvent: (key, { state }) => state.map.set(key, 1) });
  expect(record(of({}).pipe(operator)).error.code).toBe('INVALID_KEY');
});
