import { defer, delay, filter, finalize, from, mergeMap, of, range, retry, share, startWith } from 'rxjs';
import { concat, groupBy, last, map, Subject, take, throwError } from 'rxjs';
import { count, createJob, groupRows, joinRows, keyBy, memoryStore, sum, toDeltas, toTable } from 'tidemark';
import { toView, union } from 'tidemark';
import { describe, expect, it, vi } from 'vitest';
import { balances, bankTotal, transfers } from '../../test/support/bank.js';
import { observe } from '../../test/support/streams.js';
import { pairs } from '../../test/support/tables.js';

describe('the bank', () => {
  const LENGTH = 300;
  const expected = Array.from({ length: LENGTH }, (_, index) => [['all', { total: 0, moved: index + 1 }]]);
  const totalsOf = (transfer$, named) =>
    observe(bankTotal(balances(transfer$, named), named).pipe(toView({ every: 0, ...named?.('view') })));

  it.each([
    ['an array', () => from([...transfers(LENGTH)])],
    ['a generator, which can be read only once', () => from(transfers(LENGTH))],
    ['a share of a synchronous source', () => from(transfers(LENGTH)).pipe(share())],
    ['startWith', () => of().pipe(startWith(...transfers(LENGTH)))],
  ])('has a total of 0 after each transfer of %s, and no view between', (_, source) => {
    expect(totalsOf(source()).values.map(pairs)).toEqual(expected);
  });

  it('has it in a job', async () => {
    const job = createJob('bank', { store: memoryStore() });
    const log = [...transfers(LENGTH)].map((value, offset) => ({ value, offset }));
    const seen = totalsOf(
      job.replayable('transfers', () => log),
      (id) => ({ id }),
    );
    await vi.waitUntil(() => seen.completed, 20_000);
    await job.close();
    expect(seen.values.map(pairs)).toEqual([[], ...expected]);
  });
});

describe('a transaction that is spread over two tables outside a job', () => {
  const tableOf = (write$, name) =>
    write$.pipe(
      filter(({ table }) => table === name),
      keyBy(({ table }) => table),
      toTable(),
    );
  const transaction = (n) => ['a', 'b'].map((table) => ({ table, n }));
  const spread = mergeMap((writes) => writes);
  const constant = () => 0;
  const difference = (a$, b$) =>
    a$.pipe(joinRows(b$, { left: constant, right: constant }, (a, b) => [a?.n, b?.n], { kind: 'full' }));
  const whole = [[[1, 1]], [[2, 2]]];

  function run(build, subscribers = 1) {
    const transaction$ = new Subject();
    const table$ = build(transaction$);
    const seen = Array.from({ length: subscribers }, () => observe(table$.pipe(toView({ every: 0 }))));
    for (const n of [1, 2]) transaction$.next(transaction(n));
    return () => seen.map(({ values }) => values.map((rows) => rows.map(({ value }) => value)));
  }

  it('is whole where each table spreads it for itself', () => {
    const views = run((source) =>
      difference(...['a', 'b'].map((name) => tableOf(source.pipe(spread), name))),
    );
    expect(views()).toEqual([whole]);
  });

  it('is whole for every subscriber of a share before the tables', () => {
    const views = run((source) => {
      const write$ = source.pipe(spread, share());
      return difference(tableOf(write$, 'a'), tableOf(write$, 'b'));
    }, 2);
    expect(views()).toEqual([whole, whole]);
  });

  it('is whole after a delay', () => {
    vi.useFakeTimers();
    const views = run((source) => {
      const write$ = source.pipe(delay(5), spread);
      return difference(tableOf(write$, 'a'), tableOf(write$, 'b'));
    });
    vi.advanceTimersByTime(5);
    expect(views()).toEqual([whole]);
  });

  it('is whole in a union of the tables', () => {
    const views = run((source) => union(...['a', 'b'].map((name) => tableOf(source.pipe(spread), name))));
    expect(views()).toEqual([[transaction(1), transaction(2)]]);
  });

  it('shows nothing if its changes cancel out', () => {
    const transaction$ = new Subject();
    const table$ = transaction$.pipe(spread, toTable(), groupRows(constant, sum(Number)));
    const seen = [toView({ every: 0 }), toDeltas({ every: 0 })].map((show) => observe(table$.pipe(show)));
    transaction$.next([{ key: 'a', value: 5 }]);
    transaction$.next([
      { key: 'a', value: 2 },
      { key: 'b', value: 3 },
    ]);
    expect(seen.map(({ values }) => values.length)).toEqual([1, 1]);
  });
});

describe('a source that a table reads outside a job', () => {
  const counted = (source) =>
    source.pipe(
      keyBy(Number),
      toTable(),
      groupRows(() => 0, count()),
    );

  it('stops when the subscriber leaves, though it is synchronous', () => {
    const ended = vi.fn();
    const seen = observe(counted(range(0, 2 ** 50).pipe(map(Number), finalize(ended))).pipe(take(3)));
    expect([seen.values.map(({ after }) => after), ended.mock.calls.length]).toEqual([[1, 2, 3], 1]);
  });

  it('is read again by retry', () => {
    const attempts = [
      concat(
        of(1),
        throwError(() => 'down'),
      ),
      of(2),
    ];
    const seen = observe(counted(defer(() => attempts.shift()).pipe(retry())));
    expect([seen.values.at(-1).after, seen.completed]).toEqual([2, true]);
  });

  it('is read anew by each subscription', () => {
    const table$ = counted(of(1, 2));
    expect([observe(table$), observe(table$)].map(({ values }) => values.length)).toEqual([2, 2]);
  });
});

it('loses nothing that the groups of an RxJS groupBy give as the source completes', () => {
  const seen = observe(
    of({ key: 'a', value: 1 }, { key: 'b', value: 2 }, { key: 'a', value: 3 }).pipe(
      groupBy(({ key }) => key),
      mergeMap((group$) => group$.pipe(last())),
      toTable(),
    ),
  );
  expect(seen.values.map(({ key, after }) => key + after)).toEqual(['a3', 'b2']);
  expect(seen.completed).toBe(true);
});
