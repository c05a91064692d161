// What the window engines store, and how they come by it.
import fc from 'fast-check';
import {
  coGroupWindow,
  collect,
  combine,
  continuousTrigger,
  count,
  countEvictor,
  countTrigger,
  countWindow,
  earlyTrigger,
  eventTimeTrigger,
  maxBy,
  session,
  sliding,
  sum,
  tumbling,
  windowBy,
} from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';
import { restartable } from '../../test/support/restartable.js';
import { strict } from '../../test/support/strict-backend.js';
import { Host } from '../core/runtime/host.js';
import { withKeys } from './in-job.js';

/** The window operator that was opened last outside a job, with its engine as a job would have it. */
function lastWindows(opened) {
  const { engine, context } = opened.mock.contexts.findLast((host) => host.definition.keyed);
  return { engine: withKeys(engine, context.state), context };
}

const total = sum((n) => n);
const by = (assigner, aggregator, own) => (options) => (event$) =>
  event$.pipe(windowBy(assigner, aggregator, { ...own, ...options, onLate() {} }));

const pipelines = Object.entries({
  tumbling: by(tumbling(1000), total, { allowedLateness: 500 }),
  sliding: by(sliding(1200, 500), total, { allowedLateness: 500 }),
  session: by(session(800), total),
  'sliding, in panes': by(sliding(1000, 500), collect()),
  'session, in panes': by(session(800), total, { trigger: countTrigger(2), allowedLateness: 500 }),
  'event-time timers': by(tumbling(2000), total, { trigger: continuousTrigger(300) }),
  'wall timers': by(session(800), total, { trigger: earlyTrigger(400) }),
  evictor: by(tumbling(1000), total, { evictor: countEvictor(2) }),
  countWindow: by(countWindow(3), total),
  coGroupWindow: (options) => (event$) =>
    event$.pipe(
      coGroupWindow(event$, tumbling(1000), (left, right) => [[left, right]], { ...options, onLate() {} }),
    ),
});

const histories = fc
  .array(
    fc.record({
      action: fc.constantFrom('push', 'push', 'push', 'push', 'push', 'watermark', 'watermark', 'forget'),
      key: fc.constantFrom('ada', 'ada', 'bob', 'cy', ['ada']),
      jitter: fc.integer({ min: -12, max: 12 }),
      value: fc.nat(9),
    }),
    { maxLength: 50, size: 'max' },
  )
  .map((steps) => steps.map((step, i) => ({ ...step, time: 100 * (i + step.jitter) })));

function feed(input, { action, key, value, time }) {
  if (action === 'push') input.push({ key, value }, time);
  if (action === 'watermark') input.watermark(time);
}

/** Results that share a timestamp may come in any order of their keys. */
const byKey = (events) =>
  events.toSorted((a, b) => JSON.stringify(a.value.key).localeCompare(JSON.stringify(b.value.key)));

describe.each(pipelines)('%s', (_, pipeline) => {
  async function readsAtRestart(keys) {
    vi.useFakeTimers();
    const running = await restartable(pipeline({ id: 'windows' }));
    for (const time of [0, 600, 5000])
      for (let key = 0; key < keys; key++) running.left.push({ key, value: 1 }, time);
    running.left.push({ key: 0, value: 1 }, 5001);
    running.left.watermark(500);
    await running.job.checkpoint();
    strict.reads = 0;
    await running.restart();
    await running.status();
    running.left.push({ key: 0, value: 1 }, 5002);
    await running.job.close();
    return strict.reads;
  }

  it.runIf(strict.isOn)(
    'reads no more with many keys than with few to restart, give a status and take an event',
    async () => {
      const few = await readsAtRestart(10);

      expect(few).toBeGreaterThan(0);
      expect(await readsAtRestart(200)).toBe(few);
    },
  );

  it('forgets a key whole, as if it had never had an event, and leaves the others as they were', () => {
    vi.useFakeTimers();
    const opened = vi.spyOn(Host.prototype, 'open');
    const start = () => {
      const input = testInput();
      const output = record(pipeline()(input.event$));
      const host = lastWindows(opened);
      const stored = () =>
        [...host.context.state.all()].map((table) => [...table.rows()].map(({ key, value }) => [key, value]));
      return { input, output, host, stored };
    };
    fc.assert(
      fc.property(histories, (steps) => {
        const [forgetting, model] = [start(), start()];
        const lastForget = steps.findLastIndex(({ action }) => action === 'forget');
        for (const [i, step] of steps.entries()) {
          feed(forgetting.input, step);
          if (step.key !== 'ada' || step.action !== 'push' || i > lastForget) feed(model.input, step);
          vi.advanceTimersByTime(100);
          if (step.action !== 'forget') continue;
          const { host, output, stored } = forgetting;
          const keysOf = ({ engine }) => new Set([...engine.keys()].map((key) => JSON.stringify(key)));
          host.context.turn(() => host.engine.forget('ada'));
          output.events.splice(0, Infinity, ...output.events.filter(({ value }) => value.key !== 'ada'));

          expect(keysOf(host)).toEqual(keysOf(model.host));
          expect(host.engine.countKeys()).toBe(model.host.engine.countKeys());
          expect(JSON.stringify(stored()).replaceAll('["ada"]', '')).not.toContain('ada');
          // The other engines keep their timers, which all keys share.
          if ([...host.context.state.all()].some(({ name }) => name === 'panes'))
            expect(stored().flat()).toHaveLength(model.stored().flat().length);
        }
        for (const { input } of [forgetting, model]) input.end();

        expect(forgetting.output).toMatchObject({ error: undefined, events: model.output.events });
      }),
      { numRuns: 25 },
    );
  });

  it('leaves nothing of a key in the export of a job that has forgotten it', async () => {
    const running = await restartable(pipeline({ id: 'windows' }));
    for (const time of [0, 600])
      for (const key of ['lovelace', 'bob']) running.left.push({ key, value: 1 }, time);
    running.left.watermark(700);
    await running.job.checkpoint();
    expect(await running.job.export()).toContain('lovelace');
    await running.job.forget((key) => key === 'lovelace');
    const text = await running.job.export();
    await running.job.close();

    expect(text).toContain('bob');
    expect(text).not.toContain('lovelace');
  });

  it('lists and counts the keys that have state', () => {
    const opened = vi.spyOn(Host.prototype, 'open');
    const input = testInput();
    const subscription = pipeline()(input.event$).subscribe();
    const { engine } = lastWindows(opened);
    for (const [key, time] of [
      ['ada', 0],
      [['ada'], 3000],
      ['ada', 6000],
      [1, 6000],
    ])
      input.push({ key, value: 1 }, time);

    // The cursor may give a key more than once, each time as a copy.
    const listed = Array.from(engine.keys(), (key) => JSON.stringify(key));
    expect(new Set(listed)).toEqual(new Set(['"ada"', '["ada"]', '1']));
    expect(engine.countKeys()).toBe(3);
    subscription.unsubscribe();
  });
});

it('closes the sessions that a release without waiting lists has added to its state', async () => {
  const opened = vi.spyOn(Host.prototype, 'open');
  const running = await restartable(by(session(5000), count())({ id: 'windows' }));
  running.left.push({ key: 'ada' }, 0);
  const { context } = opened.mock.contexts.findLast(({ engine }) => engine.forget);
  const added = { key: 'bob', start: 1, end: 5001, events: 1, contents: 1 };
  context.turn(() => context.state.table('sessions').insert(2, added));
  await running.restart();
  running.left.push({ key: 'cy' }, 2);
  running.left.end();
  await running.job.close();

  expect(running.values.map(({ key }) => key)).toEqual(['ada', 'bob', 'cy']);
});

describe('a release that needs another engine for the same windows', () => {
  const named = { trigger: eventTimeTrigger() };
  const changes = [
    ['tumbling, with the default trigger named', by(tumbling(1000), total), by(tumbling(1000), total, named)],
    ['sessions, with the default trigger named', by(session(800), total), by(session(800), total, named)],
    [
      'sliding, with an aggregator that is not commutative',
      by(sliding(1200, 500), { ...total }, { allowedLateness: 700 }),
      by(sliding(1200, 500), { ...total, commutative: false }, { allowedLateness: 700 }),
    ],
  ];

  it.each(changes)('goes on from the stored state, either way: %s', async (_, ...releases) => {
    await fc.assert(
      fc.asyncProperty(histories, async (steps) => {
        let release = 0;
        const changing = await restartable(releases[0]({ id: 'windows' }));
        const input = testInput();
        const model = record(releases[0]()(input.event$));
        for (const step of steps) {
          if (step.action === 'forget')
            await changing.restart({ pipeline: releases[++release % 2]({ id: 'windows' }) });
          for (const each of [input, changing.left]) feed(each, step);
        }
        for (const each of [input, changing.left]) each.end();
        await changing.job.close();

        expect(byKey(changing.events)).toEqual(byKey(model.events));
      }),
      { numRuns: 20 },
    );
  });

  it('may give sessions an allowed lateness', async () => {
    const running = await restartable(by(session(10), count())({ id: 'windows' }));
    running.left.push({ key: 'ada' }, 0);
    await running.restart({ pipeline: by(session(10), count(), { allowedLateness: 5 })({ id: 'windows' }) });
    running.left.watermark(10);
    running.left.push({ key: 'ada' }, 0);
    await running.job.close();

    expect(running.values).toMatchObject([
      { value: 1, timing: 'onTime' },
      { value: 2, timing: 'late' },
    ]);
  });

  it('may add to sliding windows a metric that is not commutative', async () => {
    const running = await restartable(by(sliding(10, 5), combine({ total }))({ id: 'windows' }));
    running.left.push({ key: 'ada', value: 3 }, 1);
    await running.restart({
      pipeline: by(sliding(10, 5), combine({ total, best: maxBy((n) => n) }))({ id: 'windows' }),
    });
    running.left.push({ key: 'ada', value: 2 }, 2);
    running.left.end();
    await running.job.close();

    expect(running.values).toMatchObject([
      { value: { total: 5, best: 2 } },
      { value: { total: 5, best: 2 } },
    ]);
  });

  it('is refused if slices would have to be merged by an aggregator that cannot', async () => {
    const adding = { create: () => 0, add: (a, b) => a + b, result: (n) => n };
    const merging = { ...adding, merge: (a, b) => a + b, commutative: true };
    const running = await restartable(by(sliding(10, 5), merging)({ id: 'windows' }));
    running.left.push({ key: 'ada', value: 3 }, 1);
    await running.restart({ pipeline: by(sliding(10, 5), adding)({ id: 'windows' }) }).catch(() => {});
    expect(running.output.error).toMatchObject({ code: 'STATE_MISMATCH' });

    await running.job.close().catch(() => {});
    await running.restart().catch(() => {});
    running.left.end();
    await running.job.close();
    expect(running.values).toMatchObject([{ value: 3 }, { value: 3 }]);
  });
});
