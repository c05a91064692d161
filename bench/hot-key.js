// How the time grows when four times the events all go to one key. CASES=REGEXP chooses among the names.
import { filter, map, Subject } from 'rxjs';
import * as t from 'tidemark';
import { cpuTime, printTable, scaled } from './measure.js';
import { operators, timed } from './operators.js';

const CHECKPOINT_EVERY = 100;

const v = (e) => e.v;
const id = (e) => e.id;
const total = t.sum(v);
const byKey = t.keyBy((e) => e.key);
const half = (event$, parity) => event$.pipe(filter((e) => e.id % 2 === parity));
const rows = (keyOf = id) => map((e) => ({ key: keyOf(e), before: undefined, after: e }));

const keyed = (operator) => (event$, span, options) => event$.pipe(byKey, operator(span, options));
const windowed = (assigner, aggregator, more) =>
  keyed((span, options) => t.windowBy(assigner(span), aggregator, { ...more?.(span), ...options }));
const halves = (operator) => (event$, span, options) =>
  half(event$, 0).pipe(byKey, operator(half(event$, 1).pipe(byKey), span, options));
const matching = (pattern, more) =>
  keyed((span, options) => t.matchPattern((p) => pattern(p).within(span), { ...more, ...options }));
const overRows = (operator) => (event$, _, options) => event$.pipe(rows(), operator(options));
const eachOf = (named, toCases) =>
  Object.fromEntries(Object.entries(named).flatMap(([name, each]) => Object.entries(toCases(name, each))));

const constant = {
  sum: total,
  distinctCount: t.distinctCount(id),
  approxDistinct: t.approxDistinct(id),
  quantiles: t.quantiles(id, [0.5]),
  topN: t.topN(10, id),
  combine: t.combine({ total, ids: t.distinctCount(id) }),
};
const assigners = {
  tumbling: t.tumbling,
  sliding: (span) => t.sliding(span, span / 4),
  session: () => t.session(40),
  // Events are 10 ms apart.
  'many sessions': () => t.session(5),
};
const any = () => true;

// Each takes a span that is half of all the events' time, so that what the key holds grows with them.
const cases = {
  ...operators,
  ...eachOf(constant, (name, of) => ({
    [`aggregate, ${name}`]: keyed((_, options) => t.aggregate(of, options)),
    [`trailing, ${name}`]: keyed((span, options) => t.trailing({ it: { span, of } }, options)),
    [`groupRows, ${name}`]: (event$, _, options) =>
      event$.pipe(
        rows((e) => e.id >> 1),
        t.groupRows((e) => e.key, of, options),
      ),
  })),
  ...eachOf(assigners, (name, assigner) => ({
    [`${name}, collect`]: windowed(assigner, t.collect()),
    [`${name}, distinctCount`]: windowed(assigner, constant.distinctCount),
    [`${name}, combine`]: windowed(assigner, constant.combine),
    [`${name}, lateness`]: windowed(assigner, constant.distinctCount, (span) => ({ allowedLateness: span })),
    [`${name}, countTrigger`]: windowed(assigner, total, () => ({ trigger: t.countTrigger(1) })),
    [`${name}, earlyTrigger`]: windowed(assigner, total, () => ({ trigger: t.earlyTrigger(100) })),
    [`${name}, timeEvictor`]: windowed(assigner, total, (span) => ({ evictor: t.timeEvictor(span) })),
    [`${name}, coGroupWindow`]: halves((right$, span, options) =>
      t.coGroupWindow(right$, assigner(span), (left) => [left.length], options),
    ),
  })),
  'sliding, short slide': windowed((span) => t.sliding(span, 20), t.max(v)),
  countWindow: windowed((span) => t.countWindow(span / 10), total),
  ...eachOf({ inner: 'inner', full: 'full' }, (name, kind) => ({
    [`intervalJoin, ${name}`]: halves((right$, span, options) =>
      t.intervalJoin(right$, { lower: span, upper: span + 20 }, any, { kind, ...options }),
    ),
  })),
  'joinRows, one to many': (event$, _, options) =>
    event$.pipe(
      rows(),
      t.joinRows(
        event$.pipe(
          filter((e) => e.id === 9),
          rows(),
        ),
        { left: () => 9, right: id },
        any,
        options,
      ),
    ),
  'lookup, asOf': (event$, _, options) =>
    half(event$, 0).pipe(
      t.lookup(half(event$, 1).pipe(rows((e) => e.key)), (e) => e.key, any, { asOf: true, ...options }),
    ),
  topRows: overRows((options) => t.topRows(10, (a, b) => b.id - a.id, options)),
  'topRows, updates': (event$, _, options) =>
    event$.pipe(
      rows((e) => e.id >> 1),
      t.topRows(10, (a, b) => a.v - b.v, options),
    ),
  'toView of a table': overRows((options) =>
    t.toView({ limit: 10, orderBy: (a, b) => b.key - a.key, ...options }),
  ),
  'toView of windows': (event$, span, options) =>
    event$.pipe(
      byKey,
      t.windowBy(t.tumbling(10), total, options.id && { id: 'sums' }),
      t.toView({ keep: span, limit: 10, ...options }),
    ),
  toTable: keyed((keep, options) => t.toTable({ keep, ...options })),
  mapState: keyed((ttl, options) =>
    t.keyedProcess(
      {
        state: { seen: t.mapState({ ttl }), all: t.listState({ ttl }) },
        onEvent: (e, { state }) => (
          state.seen.set(e.id, e.v),
          state.all.add(e.v),
          [state.seen.size + state.all.size]
        ),
      },
      options,
    ),
  ),
  'dedupe, many ids': (event$, within, options) => event$.pipe(t.dedupe(id, { within, ...options })),
  'pattern, a crowd waits': matching((p) => p.begin('a', any).followedBy('b', () => false), {
    timeouts: true,
  }),
  'pattern, a long loop': matching(
    (p) =>
      p
        .begin('a', (e) => e.id === 0)
        .followedBy('b', any)
        .oneOrMore()
        .greedy()
        .followedBy('c', () => false),
    { timeouts: true },
  ),
  'pattern, an absence': matching((p) => p.begin('a', any).notFollowedBy(() => false)),
  'pattern, held by a skip': matching((p) =>
    p
      .begin('a', any)
      .followedBy('b', (e) => e.v === 0)
      .followedBy('c', (e, soFar) => soFar.first('a').id > 0)
      .skipToNext(),
  ),
  'pattern, matches beside a crowd': matching((p) =>
    p
      .begin('a', (e) => e.id === 0)
      .followedByAny('b', any)
      .followedBy('c', () => false)
      .optional()
      .skipToFirst('a'),
  ),
  funnel: keyed((within, options) => t.funnel({ a: any, b: any }, { within, ttl: within, ...options })),
  alertWhen: keyed((span, options) => t.alertWhen(any, { for: span, ...options })),
};
// These joins have results for each pair of a key's events. The others are under "What is slow", and take minutes here.
for (const name of ['joinWindow', 'intervalJoin', 'groupRows, distinctCount', 'groupRows, combine'])
  delete cases[name];

/** Each gives the times of the events, in order of arrival. */
const orders = {
  'In order': (times) => times,
  Backwards: (times) => times.toReversed(),
  Shuffled(times) {
    for (let at = 1, seed = 1; at < times.length; at++) {
      const other = (seed = (seed * 48271) % 0x7fffffff) % (at + 1);
      [times[at], times[other]] = [times[other], times[at]];
    }
    return times;
  },
  'At one time': (times) => times.map(() => 0),
};

async function millis(operator, length, order, inJob) {
  const times = order(Array.from({ length }, (_, at) => 10 * at));
  const events = times.map((ts, at) => ({ key: 'hot', id: at, ts, v: (at * at) % 10 }));
  const job = inJob && t.createJob('hot', { store: t.memoryStore(), checkpointEvery: '1h' });
  const input$ = new Subject();
  const event$ = timed(
    job ? job.source('events', input$, { onEnd: 'flush' }) : input$,
    order === orders['In order'] ? 0 : 10 * length,
  );
  const done = operator(event$, 5 * length, job ? { id: 'it' } : {}).forEach(() => {});
  await job?.ready;
  const measured = await cpuTime(async () => {
    for (const [index, event] of events.entries()) {
      input$.next(event);
      if (job && index % CHECKPOINT_EVERY === 0) await job.checkpoint();
    }
    input$.complete();
    await done;
  });
  if (job) await job.close();
  return measured.millis;
}

const count = scaled(5000);
const chosen = new RegExp(process.env.CASES ?? '');
const table = [];
for (const [name, operator] of Object.entries(cases).filter(([each]) => chosen.test(each))) {
  for (const inJob of [false, true]) {
    const row = { Case: inJob ? `${name}, in a job` : name };
    await millis(operator, count, orders['In order'], inJob);
    for (const [heading, order] of Object.entries(orders)) {
      const few = await millis(operator, count, order, inJob);
      const many = await millis(operator, 4 * count, order, inJob);
      row[heading] = `${(many / few).toFixed(1)}, at ${Math.round((250 * many) / count)} µs`;
    }
    table.push(row);
  }
}
printTable(
  `Time for ${4 * count} events on one key ÷ that for ${count} (4 is linear), and for each event`,
  table,
);
