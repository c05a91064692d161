import fc from 'fast-check';
import { NEVER } from 'rxjs';
import {
  aggregate,
  alertWhen,
  coProcess,
  count,
  dedupe,
  deliver,
  funnel,
  intervalJoin,
  keyBy,
  keyedProcess,
  lookup,
  mapAsync,
  mapState,
  matchPattern,
  sortByTime,
  toTable,
  toView,
  trailing,
  tumbling,
  valueState,
  windowBy,
} from 'tidemark';
import { expect, it } from 'vitest';
import { explaining } from '../../../test/support/explaining.js';

const never = () => new Promise(() => {});
const yes = () => true;
const id = 'it';
const timed = {
  state: { last: valueState(0, { ttl: 100 }), seen: mapState({ ttl: 200 }) },
  onTimer() {},
};
function setTimers(_, { state, timers, timestamp }) {
  state.last.set(timestamp);
  state.seen.set(timestamp, true);
  timers.set(timestamp + 50);
  timers.set(4e12, 'wall');
}
const timers = [
  'timer watermark 51',
  'timer watermark 70',
  'timer clock 4000000000000',
  'expiry watermark 119',
  'expiry watermark 200',
];
const twoSteps = (p) => p.begin('first', yes).followedBy('second', () => false);

// The watermark ends up at 14: past the event at 1, and short of the one at 20.
it.each([
  ['keyedProcess', () => keyedProcess({ ...timed, onEvent: setTimers }, { id }), timers],
  ['coProcess', (right$) => coProcess(right$, { ...timed, onLeft: setTimers, onRight() {} }, { id }), timers],
  ['sortByTime', () => sortByTime({ id }), ['event watermark 20']],
  ['dedupe', () => dedupe((e) => e.key, { id, within: 100 }), ['expiry watermark 100']],
  ['mapAsync', () => mapAsync(never, { id }), ['event call', 'event call']],
  ['matchPattern', () => matchPattern(twoSteps, { id }), ['event watermark 20', 'match event']],
  [
    'within',
    () => matchPattern((p) => twoSteps(p).within(30), { id }),
    ['event watermark 20', 'match watermark 31'],
  ],
  ['alertWhen', () => alertWhen(yes, { id, for: 30 }), ['event watermark 20', 'alert watermark 31']],
  ['a firing alert', () => alertWhen(yes, { id, for: 1 }), ['event watermark 20', 'alert event']],
  [
    'funnel',
    () => funnel({ a: yes, b: yes }, { id, ttl: 100 }),
    ['event watermark 20', 'expiry watermark 100'],
  ],
  [
    'trailing',
    () => trailing({ n: { span: 100, resolution: 10, of: count() } }, { id }),
    ['expiry watermark 99'],
  ],
  ['aggregate', () => aggregate(count(), { id }), []],
  ['aggregate with a ttl', () => aggregate(count(), { id, ttl: 100 }), ['expiry watermark 119']],
  ['toTable', () => toTable({ id, keep: 100 }), ['expiry watermark 119']],
  ['toView', () => toView({ id, keep: 100 }), ['expiry watermark 119']],
  ['deliver', () => deliver({ id, send: never }), ['result receiver', 'result receiver']],
])('lists what %s holds for a key, and changes nothing', async (_, operator, expected) => {
  const { job, input, push, waits } = explaining();
  const keyed$ = input('events', { maxDelay: 5 });
  keyed$.pipe(operator(keyed$)).subscribe();
  push('a@1 b@2 a@20');
  await job.checkpoint();
  const [before, { lastCheckpoint }] = [await job.export(), await job.checkpoint().then(() => job.status)];
  expect([await waits(id), await waits(id, 'nobody')]).toEqual([expected, []]);
  await job.checkpoint();
  expect([job.status.lastCheckpoint, await job.export()]).toEqual([lastCheckpoint, before]);
});

it.each([
  ['toTable', [toTable({ id, keep: 100 })]],
  ['toView', [toView({ id, keep: 100 })]],
  ['a view of a table', [toTable({ id: 'table' }), toView({ id, keep: 100 })]],
])("finds the rows of a key's windows in %s", async (_, operators) => {
  const { job, input, push } = explaining();
  input()
    .pipe(windowBy(tumbling(10), count(), { id: 'w' }), ...operators)
    .subscribe();
  push('a@1 b@2 a@15 c@30');
  const { waits, sentence } = await job.explain(id, 'a');
  expect(waits.map(({ window }) => window)).toEqual([
    { start: 0, end: 10 },
    { start: 10, end: 20 },
  ]);
  expect(sentence).toContain('The row of its window [0, 10) is deleted when');
});

it('says which partners the events of an interval join wait for', async () => {
  const { job, input, push } = explaining();
  input('orders')
    .pipe(intervalJoin(input('payments'), { lower: 0, upper: 30 }, () => 1, { id, kind: 'left' }))
    .subscribe();
  push('a@1 a@20', 'orders');
  push('a@5', 'payments');
  const { waits, heldBy } = await job.explain(id, 'a');
  expect(waits.map(({ text }) => text)).toEqual([
    'Its left event of 20 has no partner from 20 to 50, and goes out alone when the watermark reaches 50.',
    'Its right event of 5 takes more partners from -25 to 5, and is dropped when the watermark reaches 5.',
    'Its left event of 1 takes more partners from 1 to 31, and is dropped when the watermark reaches 31.',
  ]);
  expect(heldBy).toMatchObject({ sources: ['payments'], needs: 51 });
});

it('blames the table of a lookup only where that has a say in time', async () => {
  const { job, input, push, waits } = explaining();
  const [event$, table$] = [input(), input('rates').pipe(toTable({ id: 'table' }))];
  const loading$ = job
    .replayable('slow', (_, { setBacklog }) => (setBacklog(true), NEVER))
    .pipe(keyBy(String), toTable({ id: 'loading' }));
  const keyOf = (event) => event.key;
  event$.pipe(lookup(table$, keyOf, yes, { id: 'now' })).subscribe();
  event$.pipe(lookup(table$, keyOf, yes, { id: 'then', asOf: true })).subscribe();
  event$.pipe(lookup(loading$, keyOf, yes, { id: 'patient', wait: true })).subscribe();
  push('a@5');
  expect([await waits('then'), await waits('patient')]).toEqual([['event watermark 5'], ['event table']]);
  expect((await job.explain('now')).heldBy.sources).toEqual(['events']);
  expect((await job.explain('then')).heldBy.sources).toEqual(['rates']);
});

it('goes on finding timers after a key has been forgotten, and the other way round', async () => {
  const { job, input, push, waits } = explaining();
  const onEvent = (_, context) => context.timers.set(99);
  input()
    .pipe(keyedProcess({ onEvent, onTimer() {} }, { id }))
    .subscribe();
  push('a@1 b@1');
  expect(await waits(id)).toEqual(['timer watermark 99']);
  await job.forget('a');
  push('c@2');
  expect([await waits(id), await waits(id, 'c')]).toEqual([[], ['timer watermark 99']]);
  await job.forget('c');
  expect([await waits(id, 'b'), await waits(id, 'c')]).toEqual([['timer watermark 99'], []]);
});

it('lists just the timers that a key has, however alike the keys are and wherever the timers are kept', () => {
  const keys = ['a', 'a,', 'a"', '\ud800', '\0a', 1, 10, 1n, null, ['a'], ['a', 1], 'x'.repeat(700)];
  const step = fc.record({
    key: fc.constantFrom(...keys),
    time: fc.nat(5),
    sets: fc.boolean(),
    saves: fc.boolean(),
  });
  return fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 80 }), async (steps) => {
      const { job, input, subjects } = explaining();
      const onEvent = ({ time, sets }, { timers }) => timers[sets ? 'set' : 'delete'](time + 100);
      input()
        .pipe(keyedProcess({ onEvent, onTimer() {} }, { id }))
        .subscribe();
      const model = new Map(keys.map((key) => [key, new Set()]));
      for (const [at, { key, time, sets, saves }] of steps.entries()) {
        subjects.get('events').next({ key, time, sets, ts: 0 });
        model.get(key)[sets ? 'add' : 'delete'](time + 100);
        if (saves && at % 10 === 0) await job.checkpoint();
      }
      for (const [key, times] of model)
        expect((await job.explain(id, key)).waits.map(({ until }) => until)).toEqual(
          [...times].sort((a, b) => a - b),
        );
      await job.close();
    }),
    { numRuns: 8 },
  );
});

it('says so when more events are held than it looks through', async () => {
  const { job, input, subjects } = explaining();
  input('events', { maxDelay: 1e6 }).pipe(sortByTime({ id })).subscribe();
  await job.ready;
  for (let ts = 0; ts <= 10_000; ts++) subjects.get('events').next({ key: ts < 10_000 ? 'b' : 'a', ts });
  expect(await job.explain(id, 'a')).toMatchObject({
    waits: [],
    isPartial: true,
    sentence: expect.stringContaining('not looked through'),
  });
});
