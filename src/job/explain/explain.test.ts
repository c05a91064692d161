import fc from 'fast-check';
import { filter, of } from 'rxjs';
import {
  aggregate,
  count,
  intervalJoin,
  keyBy,
  keyedProcess,
  mapAsync,
  memoryStore,
  session,
  sliding,
  toView,
  tumbling,
  union,
  windowAll,
  windowBy,
  withProcessingTime,
  withWatermark,
} from 'tidemark';
import { expect, it, vi } from 'vitest';
import { explaining } from '../../../test/support/explaining.js';
import { HeapTable } from '../../state/heap/table.js';
import { PagedTable } from '../../state/paged/table.js';

const windows = (id = 'w') => windowBy(tumbling(10), count(), { id });
const code = (expected, text) => ({ code: expected, message: expect.stringContaining(text) });

it('describes the graph at once, and starts nothing by itself', () => {
  const { job, input } = explaining();
  expect([job.describe(), job.status.phase]).toEqual([{ name: 'test', nodes: [] }, 'idle']);
  union(input('a'), input('b', false)).pipe(windows()).subscribe();
  expect(job.describe().nodes.toSorted((x, y) => x.name.localeCompare(y.name))).toEqual([
    {
      name: 'operator w',
      type: 'windowBy',
      id: 'w',
      kind: 'windowBy tumbling(10)',
      inputs: ['time a', 'source b'],
    },
    { name: 'source a', type: 'source', id: 'a', inputs: [] },
    { name: 'source b', type: 'source', id: 'b', inputs: [] },
    { name: 'time a', type: 'withWatermark', inputs: ['source a'] },
  ]);
});

it('names the input whose watermark is that of nested unions', () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(fc.constantFrom('x', 'y', 'z'), fc.nat(50))), async (history) => {
      const { job, input, push } = explaining();
      const inner$ = union(input('x'), input('y')).pipe(aggregate(count(), { id: 'inner' }));
      union(inner$, input('z'))
        .pipe(aggregate(count(), { id: 'outer' }))
        .subscribe();
      const newest = { x: -Infinity, y: -Infinity, z: -Infinity };
      for (const [source, time] of history) {
        push(`a@${time}`, source);
        newest[source] = Math.max(newest[source], time);
      }
      const { heldBy, watermark, inputs } = await job.explain('outer');
      expect(newest[heldBy.sources[0]]).toBe(Math.min(...Object.values(newest)));
      expect([heldBy.watermark, inputs.length]).toEqual([watermark, 3]);
      await job.close();
    }),
    { numRuns: 20 },
  ));

it('blames a source that has given nothing, until it is idle', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date', 'performance'] });
  const { job, input, push } = explaining();
  union(input(), input('quiet', { idleAfter: '1m' }))
    .pipe(windows())
    .subscribe();
  push('a@5');
  expect(await job.explain('w', 'a')).toMatchObject({
    heldBy: { node: 'time quiet', waitsFor: 'firstEvent' },
    sentence: expect.stringContaining(
      'There is no watermark yet.\nThe source "quiet" has given no event yet.\n' +
        'After 1 min of silence it is idle, and the other inputs go on.\nAlso behind: "events".',
    ),
  });
  await vi.advanceTimersByTimeAsync(60_000);
  const { heldBy, inputs } = await job.explain('w', 'a');
  expect([heldBy.node, inputs.map(({ state }) => state)]).toEqual(['time events', ['active', 'idle']]);
});

it('says when advanceAfter will fire the window, which it then does', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date', 'performance'] });
  const { job, input, push, waits } = explaining();
  input('events', { advanceAfter: '2s', maxDelay: '1s' })
    .pipe(windowBy(tumbling('10s'), count(), { id: 'w' }))
    .subscribe();
  push('a@4000');
  expect((await job.explain('w', 'a')).heldBy).toMatchObject({
    waitsFor: 'newerEvent',
    text: expect.stringContaining(
      'After 2 s of silence its time runs on with the clock, and gets there in about 7 s.',
    ),
  });
  await vi.advanceTimersByTimeAsync(6999);
  expect((await job.explain('w', 'a')).heldBy.waitsFor).toBe('clock');
  expect(await waits('w')).toHaveLength(1);
  await vi.advanceTimersByTimeAsync(1);
  expect(await waits('w')).toEqual([]);
});

it.each([
  [['a', 'b', 'c'], ['c']],
  [3, []],
])('names missing partitions of %j, and then the slowest', async (partitions, missing) => {
  const { job, input, push } = explaining();
  input('events', { partition: (e) => e.key, partitions })
    .pipe(windows())
    .subscribe();
  push('a@8 b@2');
  expect((await job.explain('w', 'a')).heldBy).toMatchObject({
    partitions: missing,
    text: expect.stringContaining('no event yet from 1 of its partitions'),
  });
  push('c@30');
  expect((await job.explain('w', 'a')).heldBy).toMatchObject({
    waitsFor: 'partition',
    partitions: ['b'],
    needs: 10,
  });
});

it('tells of an input without time, beside a timed one or alone', async () => {
  const { job, input, push } = explaining();
  const untimed$ = input('plain', false);
  union(input(), untimed$)
    .pipe(aggregate(count(), { id: 'both' }))
    .subscribe();
  untimed$.pipe(aggregate(count(), { id: 'alone' })).subscribe();
  push('a@5');
  const both = await job.explain('both');
  expect([both.heldBy.node, both.inputs[1].state]).toEqual(['time events', 'untimed']);
  expect(both.sentence).toContain('The source "plain" has no event time here');
  expect(await job.explain('alone')).toMatchObject({
    heldBy: undefined,
    sentence: expect.stringContaining('no event time'),
  });
});

it.each([
  ['keep', 1, "An end fires nothing, unless the source has onEnd: 'flush'."],
  ['flush', 0, 'all that was open has fired'],
])('explains an end with onEnd: %s', async (onEnd, open, text) => {
  const { job } = explaining();
  job
    .source('file', of(5), { onEnd })
    .pipe(withWatermark({ timestamp: (n) => n }), keyBy(String), windows())
    .subscribe();
  const { waits, sentence } = await job.explain('w', '5');
  expect([waits.length, job.describe().nodes.length]).toEqual([open, 3]);
  expect(sentence).toContain(text);
});

it('says that a union waits for a next event after its slowest input has ended', async () => {
  const { job, input, push, subjects, waits } = explaining();
  union(input(), input('slow')).pipe(windows()).subscribe();
  push('a@5 b@50');
  push('b@1', 'slow');
  expect((await job.explain('w', 'a')).sentence).toContain('With idleAfter, the other inputs would go on');
  subjects.get('slow').complete();
  const { sentence, inputs } = await job.explain('w', 'a');
  expect(inputs.map(({ state }) => state)).toEqual(['active', 'ended']);
  expect(sentence).toContain('catches up when this one next rises');
  push('b@51');
  expect(await waits('w')).toEqual([]);
});

it('tells a generator, the clock, a call and a filter apart', async () => {
  const { job, input, push } = explaining();
  input('own', { generator: { onEvent() {} } })
    .pipe(windows('own'))
    .subscribe();
  input('clock', false).pipe(withProcessingTime(), windows('clock')).subscribe();
  input('call')
    .pipe(
      mapAsync(() => new Promise(() => {}), { id: 'fetch' }),
      windows('call'),
    )
    .subscribe();
  input('none', false)
    .pipe(
      filter(() => false),
      withWatermark({ timestamp: () => 0 }),
      windows('none'),
    )
    .subscribe();
  const ids = ['own', 'clock', 'call', 'none'];
  for (const id of ids) push('a@50', id);
  const causes = await Promise.all(ids.map(async (id) => (await job.explain(id)).heldBy));
  expect(causes.map(({ waitsFor }) => waitsFor)).toEqual(['generator', 'clock', 'call', 'firstEvent']);
  expect(causes[3].text).toContain('has given 1 event, but none has reached withWatermark');
});

it('reads as few rows of 500 keys as of one, also after a restart', async () => {
  const store = memoryStore();
  const operators = {
    tumbling: () => windows('tumbling'),
    sliding: () => windowBy(sliding(10, 5), count(), { id: 'sliding' }),
    session: () => windowBy(session(10), count(), { id: 'session' }),
    general: () => windowBy(session(10), count(), { id: 'general', allowedLateness: 5 }),
    join: (keyed$) => intervalJoin(keyed$, { lower: 0, upper: 9 }, () => 1, { id: 'join' }),
    process: () => keyedProcess({ onEvent: (_, ctx) => ctx.timers.set(9), onTimer() {} }, { id: 'process' }),
  };
  async function start() {
    const run = explaining(store);
    const keyed$ = run.input();
    for (const operator of Object.values(operators)) keyed$.pipe(operator(keyed$)).subscribe();
    await run.job.checkpoint();
    return run;
  }
  const first = await start();
  for (let key = 0; key < 500; key++) first.push(`k${key}@1`);
  await first.job.close();

  const { job, waits } = await start();
  // The heap indexes process timers at the first question.
  if (!store.checkpointsOf) await job.explain('process', 'k1');
  const scans = [HeapTable, PagedTable].map(({ prototype }) => vi.spyOn(prototype, 'rows'));
  const reads = [vi.spyOn(HeapTable.prototype, 'row'), vi.spyOn(PagedTable.prototype, 'byId')];
  for (const id of Object.keys(operators)) expect(await waits(id, 'k250')).not.toEqual([]);
  expect(scans.flatMap(({ mock }) => mock.calls)).toEqual([]);
  expect(reads.flatMap(({ mock }) => mock.calls).length).toBeLessThan(100);
});

it('refuses an unknown id, and says which there are', async () => {
  const store = memoryStore();
  const earlier = explaining(store);
  earlier.input().pipe(windows('old')).subscribe();
  await earlier.job.checkpoint();
  await earlier.job.close();

  const { job, input } = explaining(store);
  union(input(), input('plain', false)).pipe(windows()).subscribe();
  await expect(job.explain('x', 'a')).rejects.toMatchObject(
    code('UNKNOWN_ID', 'no operator has the id "x". Give one of "w".'),
  );
  await expect(job.explain('old', 'a')).rejects.toMatchObject(code('UNKNOWN_ID', 'is not subscribed'));
  await expect(job.explain('plain')).rejects.toMatchObject(
    code('UNKNOWN_ID', 'a source without a watermark'),
  );
  await expect(job.explain('w', {})).rejects.toMatchObject({ code: 'INVALID_KEY' });
  await expect(job.explain(5)).rejects.toMatchObject({ code: 'INVALID_OPTION' });
  expect([(await job.explain('events')).heldBy.node, job.status.health]).toEqual(['time events', 'ok']);
});

it('answers for a closed job as it stood, and says that closing has fired nothing', async () => {
  const { job, input, push, waits } = explaining();
  input().pipe(windows()).subscribe();
  push('a@5');
  await job.close();
  expect(await waits('w')).toEqual(['window watermark 9']);
  expect((await job.explain('w', 'a')).sentence).toContain('The job is closed, and closing fires nothing');
});

it('counts processing time from the clock, and does not blame it for a slower input', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date', 'performance'], now: 1.8e12 });
  const { job, input, push } = explaining();
  const clocked$ = input('clock', false).pipe(withProcessingTime());
  const minutes = (id) => windowBy(tumbling('1m'), count(), { id });
  clocked$.pipe(minutes('alone')).subscribe();
  union(clocked$, input()).pipe(minutes('both')).subscribe();
  push('a@0', 'clock');
  push(`a@${1.8e12 + 5000}`);
  await job.checkpoint();
  await vi.advanceTimersByTimeAsync(20_000);
  expect((await job.explain('alone', 'a')).sentence.split('\n').slice(1)).toEqual([
    'The source "clock" follows the clock, and gets there in about 40 s.',
  ]);
  expect((await job.explain('both', 'a')).heldBy.sources).toEqual(['events']);
});

it('tells of events that were set aside, and of a watermark in the future', async () => {
  const { job, input, push, subjects } = explaining();
  input('events', { maxAhead: Infinity, onInvalid() {} })
    .pipe(windows())
    .subscribe();
  push(`b@${Date.now() + 48 * 3_600_000}`);
  subjects.get('events').next({ key: 'a' });
  expect((await job.explain('w', 'a')).sentence).toMatch(/2 d ahead of the clock.*has set 1 event aside/s);
});

it('needs no key for windowAll, and sends whoever asks an empty view to the window before it', async () => {
  const { job, input, push } = explaining();
  const keyed$ = input();
  keyed$.pipe(windowAll(tumbling(10), count(), { id: 'all' })).subscribe();
  keyed$.pipe(windows(), toView({ id: 'view' })).subscribe();
  push('a@5');
  for (const key of [undefined, 'a'])
    expect((await job.explain('all', key)).waits).toMatchObject([{ until: 9 }]);
  expect((await job.explain('view', 'a')).sentence).toContain(
    'Upstream, in windowBy "w": Its window [0, 10) fires',
  );
  expect((await job.explain('view', 'b')).sentence).not.toContain('Upstream');
});
