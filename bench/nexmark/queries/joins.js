// The queries that join without a window.
import { filter, map } from 'rxjs';
import { coProcess, groupRows, joinRows, keyBy, listState, lookup, mapRows, mean } from 'tidemark';
import { topRows, toTable, valueState } from 'tidemark';

/** Rows that never change make a table as they are, which spares the copy that `toTable` would keep. */
const asInsertions = () => map((row) => ({ key: row.id, before: undefined, after: row }));

/** Local item suggestion: `auction JOIN person ON seller`, for one category and three states. */
export function q3({ person$, auction$ }) {
  const sellers$ = person$.pipe(
    filter(({ state }) => ['OR', 'ID', 'CA'].includes(state)),
    asInsertions(),
  );
  return auction$.pipe(
    filter(({ category }) => category === 10),
    asInsertions(),
    joinRows(
      sellers$,
      { left: (auction) => auction.seller, right: (person) => person.id },
      ({ id }, { name, city, state }) => ({ name, city, state, id }),
      { id: 'local' },
    ),
  );
}

/** A live table with `project(auction, bid)` for the highest bid so far, and of equals the earliest, of each auction. */
function winningBids({ auction$, bid$ }, project) {
  function* offer(bid, auction, best) {
    if (bid.dateTime < auction.dateTime || bid.dateTime > auction.expires) return;
    const { price, dateTime } = best.get();
    if (bid.price < price || (bid.price === price && bid.dateTime >= dateTime)) return;
    best.set({ price: bid.price, dateTime: bid.dateTime });
    yield project(auction, bid);
  }
  return auction$.pipe(
    keyBy((auction) => auction.id),
    coProcess(
      bid$.pipe(keyBy((bid) => bid.auction)),
      {
        state: { auction: valueState(), early: listState(), best: valueState({ price: 0 }) },
        *onLeft(auction, { state }) {
          state.auction.set(auction);
          for (const bid of state.early) yield* offer(bid, auction, state.best);
          state.early.clear();
        },
        *onRight(bid, { state }) {
          const auction = state.auction.get();
          if (auction) yield* offer(bid, auction, state.best);
          else state.early.add(bid);
        },
      },
      { id: 'bidding' },
    ),
    toTable({ id: 'winners' }),
  );
}

/** Average price for a category: `AVG` of the winning bids, `GROUP BY category`. */
export const q4 = (site) =>
  winningBids(site, ({ category }, { price }) => ({ category, price })).pipe(
    groupRows(
      (sale) => sale.category,
      mean((sale) => sale.price),
      { id: 'categories' },
    ),
    mapRows((price, category) => ({ category, price })),
  );

/** Average selling price by seller: the same, over each seller's last ten auctions. */
export const q6 = (site) =>
  winningBids(site, ({ seller, expires }, { price }) => ({ seller, expires, price })).pipe(
    topRows(10, (a, b) => b.expires - a.expires, { id: 'last', per: (sale) => sale.seller }),
    groupRows(
      (sale) => sale.seller,
      mean((sale) => sale.price),
      { id: 'sellers' },
    ),
    mapRows((price, seller) => ({ seller, price })),
  );

/** Winning bids: each auction with its bid of `ROW_NUMBER() = 1`. */
export const q9 = (site) => winningBids(site, bidOn);

/** Bounded side input join: each bid with a row of a fixed table, `FOR SYSTEM_TIME AS OF` now. */
export function q13({ bid$, side$ }) {
  const labels$ = side$.pipe(
    keyBy((row) => row.key),
    toTable({ id: 'labels' }),
  );
  return bid$.pipe(
    lookup(
      labels$,
      (bid) => bid.auction % 10_000,
      ({ auction, bidder, price, dateTime }, row) =>
        row && { auction, bidder, price, dateTime, label: row.label },
      { id: 'labelled', wait: true },
    ),
    filter((row) => row !== undefined),
  );
}

/** Expand bid with auction: `bid JOIN auction`, for one category, however far apart the two arrive. */
export const q20 = ({ auction$, bid$ }) =>
  auction$.pipe(
    filter(({ category }) => category === 10),
    asInsertions(),
    joinRows(
      bid$.pipe(asInsertions()),
      { left: (auction) => auction.id, right: (bid) => bid.auction },
      bidOn,
      {
        id: 'expanded',
      },
    ),
  );

const bidOn = (auction, bid) => ({
  auction: auction.id,
  itemName: auction.itemName,
  description: auction.description,
  initialBid: auction.initialBid,
  reserve: auction.reserve,
  opened: auction.dateTime,
  expires: auction.expires,
  seller: auction.seller,
  category: auction.category,
  auctionExtra: auction.extra,
  bidder: bid.bidder,
  price: bid.price,
  channel: bid.channel,
  url: bid.url,
  dateTime: bid.dateTime,
  extra: bid.extra,
});
