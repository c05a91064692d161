import { cpSync } from 'node:fs';
import fc from 'fast-check';
import { NEVER } from 'rxjs';
import {
  aggregate,
  approxDistinct,
  collect,
  combine,
  count,
  countTrigger,
  createJob,
  distinctCount,
  keyBy,
  max,
  maxBy,
  mean,
  session,
  sliding,
  sum,
  trailing,
  tumbling,
  windowBy,
  withWatermark,
} from 'tidemark';
import { fileStore } from 'tidemark/node';
import { describe, expect, it, vi } from 'vitest';
import { EVENTS, folderOf, IN_INBOX, IN_LOG, NOW } from '../../../test/format/job.js';
import { temporaryFolder } from '../../../test/support/jobs.js';
import { restartable } from '../../../test/support/restartable.js';

const itself = (n) => n;
const id = 'metrics';
const on = (operator) => (event$) => event$.pipe(operator);

/** What each name stands for, in every release that has it. `inner` is a `combine` again. */
const PARTS = {
  'a: b, c)': count(),
  about: approxDistinct(itself),
  custom: { ...count() },
  list: collect(),
  mean: mean(itself),
  most: max(itself),
  top: maxBy(itself),
  'p (ms)': sum(itself),
  things: distinctCount(itself),
};
const names = fc.shuffledSubarray(Object.keys(PARTS), { minLength: 1 });
const release = fc.record({ outer: names, inner: fc.option(names) });
const pick = (list, make) => Object.fromEntries(list.map((name) => [name, make(name)]));

function partsOf({ outer, inner }) {
  const parts = (list) => pick(list, (name) => PARTS[name]);
  return { ...parts(outer), ...(inner && { inner: combine(parts(inner)) }) };
}

/** A part has the numbers of the releases since the last one without it. Release `n` has had the number `n`. */
function expected(releases) {
  const parts = (level) =>
    pick(releases.at(-1)[level], (name) => {
      const since = releases.findLastIndex((other) => !other[level]?.includes(name)) + 1;
      const of = PARTS[name];
      return of.result([...releases.keys()].slice(since).reduce((all, n) => of.add(all, n), of.create()));
    });
  return { ...parts('outer'), ...(releases.at(-1).inner && { inner: parts('inner') }) };
}

const windowed = (assigner, options) => (parts) => windowBy(assigner, combine(parts), { id, ...options });
const spanOf = (name) => (name.length > 4 ? 100 : 200);

it.each([
  ['aggregate', (parts) => aggregate(combine(parts), { id })],
  ['tumbling', windowed(tumbling(100))],
  ['sliding', windowed(sliding(100, 50))],
  ['session', windowed(session(100))],
  ['session with lateness', windowed(session(100), { allowedLateness: 5 })],
  ['a trigger', windowed(tumbling(100), { trigger: countTrigger(1) })],
  [
    'trailing',
    (parts) =>
      trailing(
        pick(Object.keys(parts), (name) => ({ span: spanOf(name), of: parts[name] })),
        { id },
      ),
  ],
])(
  '%s goes on with the parts that stay, and starts the others empty, through a rollback',
  async (_, operatorOf) => {
    await fc.assert(
      fc.asyncProperty(release, release, release, async (first, second, third) => {
        const releases = [first, second, first, second, third];
        const running = await restartable(on(operatorOf(partsOf(first))));
        for (const [n, each] of releases.entries()) {
          if (n > 0) await running.restart({ pipeline: on(operatorOf(partsOf(each))) });
          running.left.push({ key: 'a', value: n }, n);
        }
        // What the last release has made of the state must have been stored.
        await running.restart({ pipeline: on(operatorOf(partsOf(third))) });
        running.left.watermark(1000);
        expect(running.output.error).toBeUndefined();
        expect(running.values.at(-1).value).toEqual(expected(releases));
        await running.job.close();
      }),
      { numRuns: 8 },
    );
  },
);

async function afterRelease(before, after, options) {
  const running = await restartable(on(before));
  running.left.push({ key: 'a', value: 5 }, 0);
  await running.restart({ pipeline: on(after), ...options });
  const outcome = running.output.error?.code ?? running.job.get(id, 'a');
  await running.job.close().catch(() => {});
  return outcome;
}

const [n, total] = [count(), sum(itself)];
const rolling = (parts) => aggregate(combine(parts), { id });
const recent = (parts) =>
  trailing(
    pick(Object.keys(parts), (name) => ({ span: 10, of: parts[name] })),
    { id },
  );

describe.each([rolling, recent])('%o', (operatorOf) => {
  it.each([
    [{ a: n }, { a: total, b: n }],
    [{ a: n }, { a: combine({ a: n }) }],
    [{ a: combine({ a: n }) }, { a: n }],
    [{ a: combine({ b: n }) }, { a: combine({ b: total, c: n }) }],
  ])('refuses a name that stands for another aggregator (%#)', async (before, after) => {
    expect(await afterRelease(operatorOf(before), operatorOf(after))).toBe('STATE_MISMATCH');
  });

  it('matches by name what a migrate leaves alone', async () => {
    const options = { version: 2, migrate: itself };
    expect(await afterRelease(operatorOf({ b: n, c: total }), operatorOf({ a: n, b: n }), options)).toEqual({
      a: 0,
      b: 1,
    });
  });
});

it.each([
  ['has put in their new order', ([b]) => [7, b], { a: 7, b: 5 }],
  ['has put in their new order, in place', (slots) => (slots.unshift(7), slots), { a: 7, b: 5 }],
  ['has converted in their old order', ([b]) => [100 * b], { a: 0, b: 500 }],
])('keeps the parts that a migrate %s', async (_, migrate, result) => {
  const options = { version: 2, migrate };
  expect(await afterRelease(rolling({ b: total }), rolling({ a: n, b: total }), options)).toEqual(result);
});

it('refuses to guess where a name that has gone reads as two', async () => {
  expect(await afterRelease(rolling({ 'a: sum, b': n, c: total }), rolling({ c: total }))).toBe(
    'STATE_MISMATCH',
  );
});

it('matches the parts and the metrics of the format 1 fixture by name', async () => {
  vi.useFakeTimers({ now: NOW });
  const nOf = (event) => event.n;
  async function valuesWith(operators) {
    const folder = temporaryFolder();
    cpSync(folderOf(1), folder, { recursive: true });
    const codec = { Money: { type: class {}, encode: itself, decode: itself } };
    const job = createJob('fixture', { store: fileStore(folder), codec });
    const keyed$ = job.source('events', NEVER).pipe(
      withWatermark({ timestamp: (event) => event.ts, maxDelay: 6 }),
      keyBy((event) => event.key),
    );
    for (const operator of operators) keyed$.pipe(operator).subscribe();
    await job.ready;
    const values = ['combine', 'trailing'].map((name) => job.get(name, 'a'));
    await job.close();
    return values;
  }

  const things = { span: 40, resolution: 10, of: distinctCount(nOf) };
  const ofA = (events) => events.filter(({ key }) => key === 'a');
  const [all, fromInbox] = [0, IN_LOG].map((from) => ofA(EVENTS.slice(from, IN_INBOX)));
  const newest = Math.max(...EVENTS.slice(0, IN_INBOX).map(({ ts }) => ts));
  const counted = all.filter(({ ts }) => ts - (ts % 10) > newest - 40);
  expect(
    await valuesWith([
      aggregate(combine({ added: n, sum: sum(nOf) }), { id: 'combine' }),
      trailing({ added: { span: 20, of: n }, things }, { id: 'trailing' }),
    ]),
  ).toEqual([
    { added: fromInbox.length, sum: all.reduce((sofar, event) => sofar + event.n, 0) },
    { added: fromInbox.length, things: new Set(counted.map(nOf)).size },
  ]);
});
