import fc from 'fast-check';
import { BehaviorSubject, combineLatest, concat, NEVER, of, Subject } from 'rxjs';
import { createJob, memoryStore } from 'tidemark';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { feedEvents } from '../e2e/demo/feed.js';
import { FEED, recount } from '../e2e/demo/recount.js';
import { hasData, readText, toNdjson } from '../test/support/data.js';
import { observe } from '../test/support/streams.js';
import { DAY, HOUR, MINUTE } from './events.js';
import { sampleOf } from './inputs/fields.js';
import { readLog } from './inputs/log.js';
import { EVENTS_A_SECOND } from './inputs/simulation.js';
import { figuresOf, fromFeed, fromLog } from './jobs.js';
import { toShown, windowsOf } from './page/shown.js';
import { dashboard } from './pipelines.js';

const NOON = Date.UTC(2025, 2, 1, 12);
const LONG = { timeout: 100_000, interval: 5 };

/** What the page would show once the job has had this many events. */
async function run(sourceOf, count, { state = 'all', store = memoryStore() } = {}) {
  const job = createJob('test', { store });
  const source = sourceOf(job);
  const seen = observe(combineLatest(dashboard(source.event$, { ...source, orderState$: of(state) })));
  await vi.waitUntil(() => (source.span ? job.status.sources.feed?.events === count : seen.completed), LONG);
  await job.checkpoint();
  // Open windows show once their early trigger has fired.
  if (source.span) vi.advanceTimersByTime(1000);
  await job.close();
  return toShown(seen.values.at(-1), source, source.span ? undefined : count);
}

function runFeed(events, options) {
  vi.useFakeTimers({ toFake: ['Date', 'performance', 'setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const items = events.map((value, offset) => ({ value, offset }));
  const play = (after = -1) => concat(items.slice(after + 1), NEVER);
  return run((job) => fromFeed(job, play), events.length, options);
}

async function runFile(text) {
  const file = new File([text], 'log.ndjson');
  const log = await readLog(file, { ...(await sampleOf(file)).suggested, zone: 'UTC' });
  const events = (await log.events.text()).split('\n').map((line) => JSON.parse(line));
  return { log, events, shown: await run((job) => fromLog(job, log), log.count) };
}

function expectRecount(shown, expected) {
  const near = (truth) => truth && expect.toSatisfy((p95) => Math.abs(p95 - truth) <= truth / 99);
  const slow = shown.alert[0]?.value;
  const totalOf = (state) => {
    const own = expected.orders.filter((order) => order.state === state);
    return own.length > 0
      ? [[state, { orders: own.length, amount: own.reduce((sum, o) => sum + o.amount, 0) }]]
      : [];
  };
  const inOrder = (visits) => visits.toSorted((a, b) => a.start - b.start || a.key.localeCompare(b.key));
  expect({
    events: shown.events,
    late: shown.late[0]?.value ?? 0,
    watermark: shown.watermark,
    windows: windowsOf(shown).map((window) => ({ ...window, median: undefined })),
    alert: slow && { firing: slow.firing, since: slow.since + 1 - shown.step },
    pages: shown.pages.map(({ key, value }) => [key, value]),
    orders: shown.orders.map(({ value }) => value),
    totals: new Map(shown.totals.map(({ key, value }) => [key, value])),
    funnel: ['visit', 'cart', 'order', 'payment'].map(
      (step) => shown.funnel.find(({ key }) => key === step)?.value ?? 0,
    ),
    visits: inOrder(shown.visits.map(({ key, window, value }) => ({ key, ...window, events: value }))),
  }).toEqual({
    ...expected,
    windows: expected.windows.map((window) => ({ ...window, p95: near(window.p95) })),
    orders: expected.orders.slice(0, 5),
    totals: new Map([...totalOf('paid'), ...totalOf('unpaid')]),
    visits: inOrder(expected.visits),
  });
}

/** Each is `[minutes past noon, type, more]`. */
const story = (...steps) =>
  steps.map(([minutes, type, more]) => ({
    ts: NOON + minutes * MINUTE,
    delay: 0,
    visitor: 'ada',
    type,
    ...more,
  }));

/** Events a little out of order, with no two exactly a visit's gap apart. */
const shopEvents = fc
  .array(
    fc.record({
      wait: fc.oneof(fc.nat(8), fc.nat(150)),
      early: fc.nat(1),
      visitor: fc.constantFrom('ada', 'bo', 'cy'),
      type: fc.constantFrom('view', 'cart', 'order', 'payment', 'search'),
      page: fc.constantFrom(...'abcdefghi'.split('')),
      latency: fc.constantFrom(20, 400, 900),
      back: fc.nat(3),
    }),
    { minLength: 5, maxLength: 60, size: 'max' },
  )
  .map((drafts) => {
    let clock = NOON;
    return drafts.map(({ wait, early, back, ...event }, index) => ({
      ...event,
      ts: (clock += wait * 7001) - early * 7001,
      delay: 0,
      order: `#${event.type === 'payment' ? index - back : index}`,
      amount: index,
    }));
  });

describe('every figure equals a recount', () => {
  it('of the simulated feed at its worst disorder, over a restart', async () => {
    const [events, store] = [feedEvents(14_000, 120), memoryStore()];
    await runFeed(events.slice(0, 1500), { store });
    const expected = recount(events, FEED);
    expectRecount(await runFeed(events, { store }), expected);
    expect([expected.late, ...expected.funnel]).not.toContain(0);
    expect(expected.alert).toBeDefined();
  });

  it('of any feed', () =>
    fc.assert(
      fc.asyncProperty(shopEvents, async (events) =>
        expectRecount(await runFeed(events), recount(events, FEED)),
      ),
      { numRuns: 20 },
    ));

  it('of any file, also one that is written newest first', () =>
    fc.assert(
      fc.asyncProperty(shopEvents, fc.boolean(), async (given, isReversed) => {
        const events = isReversed ? given.toReversed() : given;
        const { log, shown } = await runFile(toNdjson(events));
        expectRecount(shown, recount(events, log));
      }),
      { numRuns: 20 },
    ));

  it('of a log of many days, none of which is cut', async () => {
    const events = story(...Array.from({ length: 90 }, (_, index) => [index * 181, 'view', { page: '/' }]));
    const { log, shown } = await runFile(toNdjson(events));
    expect([log.to - log.from > 11 * DAY, log.step]).toEqual([true, 2 * HOUR]);
    expectRecount(shown, recount(events, log));
  });

  it.skipIf(!hasData).each([
    ['nasa-http', 30_969, 0],
    ['wikipedia-edits', 24_433, 12_264],
  ])('of the public log %s', async (name, count, outOfOrder) => {
    const { log, events, shown } = await runFile(readText(name));
    expect(log).toMatchObject({ count, outOfOrder, skipped: 0 });
    expectRecount(shown, recount(events, log));
  });
});

describe('an order', () => {
  const order = (minutes, id) => [minutes, 'order', { order: id, amount: 1 }];
  const listed = ({ orders }) => orders.map(({ value }) => `${value.order} ${value.state}`);

  it('leaves the last hour when it is an hour old, whenever it was paid', async () => {
    const events = story(order(0, 'a'), order(0, 'b'), [1, 'payment', { order: 'a' }], [60, 'view']);
    events[1].ts += 1;
    events[3].ts += FEED.maxDelay;
    expect(listed(await runFeed(events))).toEqual(['b unpaid']);
  });

  it('is paid by a payment long after it, and can be listed by its state', async () => {
    const events = story(order(0, 'a'), ...[1, 2, 3, 4, 5].map((n) => order(n, `${n}`)), [
      50,
      'payment',
      { order: 'a' },
    ]);
    expect(listed(await runFeed(events, { state: 'paid' }))).toEqual(['a paid']);
  });
});

it('the funnel needs no page view first, and counts a visitor who returns once', async () => {
  const visit = (start) => ['cart', 'order', 'payment'].map((type, step) => [start + step, type]);
  const { funnel } = await runFeed(story(...visit(0), ...visit(45), [200, 'view']));
  expect(funnel.map(({ value }) => value)).toEqual([1, 1, 1, 1]);
});

it('gives no figure that a crash would take back', async () => {
  const store = memoryStore();
  const [event$, job] = [new Subject(), createJob('test', { store, checkpointEvery: Infinity })];
  onTestFinished(() => job.close());
  const source = fromFeed(job, () => event$);
  const seen = [];
  figuresOf(job, source, new BehaviorSubject('all')).subscribe((figures) =>
    seen.push([toShown(figures, source).events, job.status.sources.feed.committed]),
  );
  await vi.waitUntil(() => event$.observed, LONG);
  event$.next({ value: story([0, 'view'])[0], offset: 7 });
  await vi.waitUntil(() => seen.at(-1)?.[0] === 1, LONG);
  expect(seen.find(([events]) => events === 1)).toEqual([1, 7]);
});

it('the feed is as busy as its label of speed assumes', () => {
  const events = feedEvents(30_000, 0);
  expect((1000 * events.length) / (events.at(-1).ts - events[0].ts)).toBeCloseTo(EVENTS_A_SECOND, 0);
});
