// The bank of Jamie Brandon's "Internal consistency in streaming systems". Money only moves, so it always sums to 0.
import { combine, count, groupRows, joinRows, keyBy, sum, toTable } from 'tidemark';

const unnamed = () => ({});

export function* transfers(length) {
  let seed = 1;
  const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
  for (let id = 0; id < length; id++) yield { id, from: below(10), to: below(10), amount: 1 + below(100) };
}

/** `named(id)` gives the options of each operator. */
export function balances(transfer$, named = unnamed) {
  const transfers$ = transfer$.pipe(
    keyBy(({ id }) => id),
    toTable(named('transfers')),
  );
  const [credits$, debits$] = ['to', 'from'].map((side) =>
    transfers$.pipe(
      groupRows(
        (row) => row[side],
        combine({ n: count(), amount: sum(({ amount }) => amount) }),
        named(side),
      ),
    ),
  );
  const account = (_, key) => key;
  return credits$.pipe(
    joinRows(
      debits$,
      { left: account, right: account },
      (credit, debit) => ({ balance: (credit?.amount ?? 0) - (debit?.amount ?? 0), moved: credit?.n ?? 0 }),
      { kind: 'full', ...named('balances') },
    ),
  );
}

/** The sum of the balances, with the number of transfers, so that each transfer makes a new view. */
export function bankTotal(balances$, named = unnamed) {
  const totals = combine({ total: sum(({ balance }) => balance), moved: sum(({ moved }) => moved) });
  return balances$.pipe(groupRows(() => 'all', totals, named('total')));
}
