// The queries that join without a window.
import { filter } from 'rxjs';
import {
  groupRows,
  intervalJoin,
  joinRows,
  keyBy,
  lookup,
  mapRows,
  mean,
  reduce,
  topRows,
  toTable,
} from 'tidemark';

const tableOf = (event$, id) =>
  event$.pipe(
    keyBy((event) => event.id),
    toTable({ id }),
  );

/** Local item suggestion: `auction JOIN person ON seller`, for one category and three states. */
export function q3({ person$, auction$ }) {
  const sellers$ = tableOf(
    person$.pipe(filter(({ state }) => ['OR', 'ID', 'CA'].includes(state))),
    'sellers',
  );
  return tableOf(auction$.pipe(filter(({ category }) => category === 10)), 'auctions').pipe(
    joinRows(
      sellers$,
      { left: (auction) => auction.seller, right: (person) => person.id },
      ({ id }, { name, city, state }) => ({ name, city, state, id }),
      { id: 'local' },
    ),
  );
}

/** A live table of `{ auction, bid }`: the highest bid so far, and of equals the earliest, while the auction was open. */
function winningBids({ auction$, bid$, longestAuction }) {
  const beats = (a, b) => a.price > b.price || (a.price === b.price && a.dateTime < b.dateTime);
  return auction$.pipe(
    keyBy((auction) => auction.id),
    intervalJoin(
      bid$.pipe(keyBy((bid) => bid.auction)),
      { lower: 0, upper: longestAuction },
      (auction, bid) => ({ auction, bid }),
      { id: 'bids' },
    ),
    filter(({ value: { auction, bid } }) => bid.dateTime <= auction.expires),
    reduce((best, next) => (beats(next.bid, best.bid) ? next : best), { id: 'best' }),
    toTable({ id: 'winners' }),
  );
}

const meanPrice = () => mean(({ bid }) => bid.price);

/** Average price for a category: `AVG` of the winning bids, `GROUP BY category`. */
export const q4 = (site) =>
  winningBids(site).pipe(
    groupRows(({ auction }) => auction.category, meanPrice(), { id: 'categories' }),
    mapRows((price, category) => ({ category, price })),
  );

/** Average selling price by seller: the same, over each seller's last ten auctions. */
export const q6 = (site) =>
  winningBids(site).pipe(
    topRows(10, (a, b) => b.auction.expires - a.auction.expires, {
      id: 'last',
      per: ({ auction }) => auction.seller,
    }),
    groupRows(({ auction }) => auction.seller, meanPrice(), { id: 'sellers' }),
    mapRows((price, seller) => ({ seller, price })),
  );

/** Winning bids: each auction with its bid of `ROW_NUMBER() = 1`. */
export const q9 = (site) => winningBids(site).pipe(mapRows(({ auction, bid }) => bidOn(auction, bid)));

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
  tableOf(auction$.pipe(filter(({ category }) => category === 10)), 'auctions').pipe(
    joinRows(tableOf(bid$, 'bids'), { left: (auction) => auction.id, right: (bid) => bid.auction }, bidOn, {
      id: 'expanded',
    }),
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
