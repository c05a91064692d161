// What every operator of this folder, `aggregate` and those of src/pattern promise about the state of one key.
import fc from 'fast-check';
import { map } from 'rxjs';
import * as t from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { LAST_STEPS, TIMED_STEPS, WALL_STEPS } from '../../../test/support/operators.js';
import { restartable } from '../../../test/support/restartable.js';
import { strict } from '../../../test/support/strict-backend.js';
import { Host } from '../runtime/host.js';
import { until } from '../runtime/mailbox.js';

const pick = (steps, ...names) => Object.fromEntries(names.map((name) => [name, steps[name]]));

const STEPS = {
  ...pick(TIMED_STEPS, 'collect', 'ttl', 'reduce', 'keyedProcess', 'keyedProcess with ttl', 'coProcess'),
  ...pick(TIMED_STEPS, 'sortByTime'),
  ...pick(LAST_STEPS, 'matchPattern', 'matchPattern with a skip'),
  ...pick(WALL_STEPS, 'wall timers'),
  dedupe: (keyed$, options) =>
    keyed$.pipe(t.dedupe(({ key, value }) => `${key}/${value.n}`, { within: 30, ...options })),
  'dedupe without keyBy': (keyed$, options) =>
    keyed$.pipe(
      map(({ key, value }) => ({ key, n: value.n })),
      t.dedupe(({ key }) => key, { within: 30, ...options }),
    ),
  alertWhen: (keyed$, options) => keyed$.pipe(t.alertWhen(({ n }) => n > 0, { for: 3, ...options })),
  // Its totals are no one key's, and stay.
  funnel: (keyed$, options) =>
    keyed$.pipe(
      t.funnel({ any: () => true, odd: ({ n }) => n % 2 === 1 }, { within: 5, ttl: 9, ...options }),
      map(({ key }) => key),
    ),
  mapAsync: (keyed$, options) =>
    keyed$.pipe(t.mapAsync(() => new Promise(() => {}), { concurrency: 2, ...options })),
};

/** Runs a step in a job, and reaches its engine and tables as the job does. */
async function start(step) {
  const open = vi.spyOn(Host.prototype, 'open');
  const running = await restartable((keyed$) => step(keyed$, { id: 'step' }));
  const host = () => open.mock.contexts.findLast(({ definition }) => definition.options.id === 'step');
  async function inTurn(task) {
    await until(host().mailbox, () => true);
    expect(running.output.error).toBeUndefined();
    const results = [];
    host().context.turn(() => results.push(task(host())));
    expect([results.length, running.output.error]).toEqual([1, undefined]);
    return results[0];
  }
  return Object.assign(running, {
    keys: () => inTurn(({ engine }) => new Set([...engine.keys()].map(String))),
    forget: (key) => inTurn(({ engine }) => engine.forget(key)),
    /** All the rows and timers, as text. */
    stored: () =>
      inTurn(({ context }) =>
        JSON.stringify(
          [...context.state.all()].map((table) => [...table.rows()].map(({ key, value }) => [key, value])),
        ),
      ),
  });
}

describe.each(Object.entries(STEPS))('%s', (name, step) => {
  it.runIf(strict.isOn)(
    'reads no more to restart and take an event with many keys than with few',
    async () => {
      async function readsWith(keys) {
        const running = await start(step);
        for (const ts of [1, 2, 3]) {
          for (let key = 0; key < keys; key++) running.left.push({ key, value: { ts, n: ts } }, ts);
          running.left.watermark(ts - 1);
        }
        expect((await running.keys()).size).toBe(keys);
        strict.reads = 0;
        await running.restart();
        running.left.push({ key: 0, value: { ts: 4, n: 5 } }, 4);
        await running.status();
        await running.job.close();
        return strict.reads;
      }
      expect(await readsWith(200)).toBe(await readsWith(5));
    },
  );

  it('forgets a key as if it had never come, and leaves nothing of it', async () => {
    vi.useFakeTimers({ now: 0 });
    const move = fc.record({
      key: fc.constantFrom('ada', 'bo', ['cy', 1]),
      n: fc.nat(8),
      ahead: fc.integer({ min: 1, max: 6 }),
      advance: fc.nat(3),
      restarts: fc.constantFrom(false, false, false, true),
    });
    const moves = fc.array(move, { minLength: 10, maxLength: 25 });
    await fc.assert(
      fc.asyncProperty(moves, moves, async (before, after) => {
        fc.pre(before.slice(-3).some(({ key }) => key === 'ada'));
        async function run(forgets) {
          const running = await start(step);
          let watermark = 0;
          async function play(list, isSent) {
            for (const { key, n, ahead, advance, restarts } of list) {
              const ts = watermark + ahead;
              if (isSent(key)) running.left.push({ key, value: { ts, n, of: String(key) } }, ts);
              running.left.watermark((watermark += advance));
              if (restarts) await running.restart();
            }
          }
          await play(before, (key) => forgets || key !== 'ada');
          const stored = await running.stored();
          const holding = ['ada', 'bo', 'cy,1'].filter((key) => stored.includes(`"${key.split(',')[0]}`));
          expect(await running.keys()).toEqual(new Set(holding));
          if (forgets) await running.forget('ada');
          expect(await running.stored()).not.toContain('ada');
          const { keys } = (await running.status()).operators.step;
          const emitted = running.events.length;
          await play(after, () => true);
          if (name === 'wall timers') await vi.advanceTimersByTimeAsync(3_600_000);
          running.left.watermark(watermark + 100);
          await running.job.close();
          vi.setSystemTime(0);
          const events = running.events.slice(emitted);
          // What a wall-time timer emits is stamped by the newest event of any key.
          return { keys, results: name === 'wall timers' ? events.map(({ value }) => value) : events };
        }
        expect(await run(true)).toEqual(await run(false));
      }),
      { numRuns: 8 },
    );
  });
});

it('forgets a key in states that are no longer declared', async () => {
  for (const name of ['keyedProcess', 'keyedProcess with ttl']) {
    const running = await start(STEPS[name]);
    for (const key of ['ada', 'bo']) running.left.push({ key, value: { ts: 1, n: 1 } }, 1);
    running.left.watermark(20);
    await running.restart({
      pipeline: (keyed$) => keyed$.pipe(t.keyedProcess({ onEvent() {} }, { id: 'step' })),
    });
    const { entries } = (await running.status()).operators.step;
    expect(await running.keys()).toEqual(new Set(['ada', 'bo']));
    await running.forget('ada');
    expect(await running.stored()).not.toContain('ada');
    expect((await running.status()).operators.step).toMatchObject({ keys: 1, entries: entries / 2 });
    await running.job.close();
  }
});

it('keeps the identity of another key’s event, though it equals the key that is forgotten', async () => {
  const running = await start((keyed$, options) =>
    keyed$.pipe(t.dedupe(({ value }) => value, { within: 10, ...options })),
  );
  const events = [
    { key: 1, value: 2 },
    { key: 2, value: 1 },
  ];
  for (const event of events) running.left.push(event, 0);
  await running.forget(1);
  for (const event of events) running.left.push(event, 0);
  running.left.watermark(9);
  expect((await running.status()).operators.step.entries).toBe(0);
  await running.job.close();
  expect(running.values).toEqual([...events, events[0]]);
});

it('aborts the calls of a forgotten key, ignores their failure, and lets the other results go', async () => {
  const calls = new Map();
  const call = ({ value }, signal) =>
    new Promise((resolve, reject) => {
      calls.set(value, { resolve, reject, signal });
      signal.addEventListener('abort', () => reject(signal.reason));
    });
  const running = await start((keyed$, options) =>
    keyed$.pipe(t.mapAsync(call, { concurrency: 3, ...options })),
  );
  for (const [value, key] of ['ada', 'bo', 'ada', 'ada', 'bo'].entries()) {
    running.left.push({ key, value }, value);
    running.left.watermark(value);
  }
  calls.get(2).reject(new Error('of ada'));
  await running.job.checkpoint();
  calls.get(1).resolve('one');
  await running.job.checkpoint();
  await running.forget('ada');
  expect([running.values, [...calls.keys()], calls.get(0).signal.aborted]).toEqual([
    ['one'],
    [0, 1, 2, 4],
    true,
  ]);
  calls.get(4).resolve('four');
  await running.job.drain();
  await running.job.close();
  expect(running.output).toMatchObject({ values: ['one', 'four'], error: undefined });
  expect(running.output.watermarks.at(-1)).toBe(4);
});

it.each(['matchPattern', 'wall timers', 'dedupe', 'mapAsync'])(
  'lets job.forget erase a key of %s after its pipeline is unsubscribed',
  async (name) => {
    const running = await start(STEPS[name]);
    for (const key of ['ada', 'bo']) running.left.push({ key, value: { ts: 1, n: 1 } }, 1);
    running.left.watermark(1);
    running.output.stop();
    await running.job.forget('ada');
    await running.restart();
    expect(await running.keys()).toEqual(new Set(['bo']));
    await running.job.close();
  },
);
