// The queries that keep a running result for each key. A key's latest result is its answer.
import { map } from 'rxjs';
import { aggregate, combine, count, distinctCount, filtering, keyBy } from 'tidemark';
import { max, maxBy, mean, min, sum, topN } from 'tidemark';
import { dayOf, minuteOf } from './dates.js';

const priceOf = (bid) => bid.price;

/** `SELECT`, for running results. */
const select = (project) => map(({ key, value }) => ({ key, value: project(value, key) }));

/** One aggregate over all bids, and with a `FILTER (WHERE …)` for each of three ranges of price. */
const byPrice = (name, aggregator) => ({
  [name]: aggregator,
  [`${name}Low`]: filtering(({ price }) => price < 10_000, aggregator),
  [`${name}Middle`]: filtering(({ price }) => price >= 10_000 && price < 1_000_000, aggregator),
  [`${name}High`]: filtering(({ price }) => price >= 1_000_000, aggregator),
});

const statistics = () => ({
  ...byPrice('bids', count()),
  ...byPrice(
    'bidders',
    distinctCount((bid) => bid.bidder),
  ),
  ...byPrice(
    'auctions',
    distinctCount((bid) => bid.auction),
  ),
});

/** Bidding statistics report: the bids, and the `DISTINCT` bidders and auctions, of each day. */
export const q15 = ({ bid$ }) =>
  bid$.pipe(
    keyBy((bid) => dayOf(bid.dateTime)),
    aggregate(combine(statistics()), { id: 'days' }),
    select((totals, day) => ({ day, ...totals })),
  );

/** Channel statistics report: the same for each channel and day, with the minute of its latest bid. */
export const q16 = ({ bid$ }) =>
  bid$.pipe(
    keyBy((bid) => [bid.channel, dayOf(bid.dateTime)]),
    aggregate(combine({ latest: max((bid) => bid.dateTime), ...statistics() }), { id: 'channels' }),
    select((totals, [channel, day]) => ({ channel, day, ...totals, latest: minuteOf(totals.latest) })),
  );

/** Auction statistics report: the bids and prices of each auction and day. */
export const q17 = ({ bid$ }) =>
  bid$.pipe(
    keyBy((bid) => [bid.auction, dayOf(bid.dateTime)]),
    aggregate(
      combine({
        ...byPrice('bids', count()),
        minPrice: min(priceOf),
        maxPrice: max(priceOf),
        meanPrice: mean(priceOf),
        sumPrice: sum(priceOf),
      }),
      { id: 'auctions' },
    ),
    select((totals, [auction, day]) => ({ auction, day, ...totals })),
  );

/** Find last bid: each bidder's latest on each auction, by `ROW_NUMBER() = 1`. */
export const q18 = ({ bid$ }) =>
  bid$.pipe(
    keyBy((bid) => [bid.bidder, bid.auction]),
    aggregate(
      maxBy((bid) => bid.dateTime, { tie: 'last' }),
      { id: 'last' },
    ),
    select(({ auction, bidder, price, channel, url, dateTime, extra }) => ({
      auction,
      bidder,
      price,
      channel,
      url,
      dateTime,
      extra,
    })),
  );

/** Auction top 10 price: each auction's ten highest bids, by `ROW_NUMBER() <= 10`. */
export const q19 = ({ bid$ }) =>
  bid$.pipe(
    keyBy((bid) => bid.auction),
    aggregate(topN(10, priceOf), { id: 'top' }),
    select((bids) =>
      bids.map(({ auction, bidder, price, channel, url, dateTime, extra }, index) => ({
        auction,
        bidder,
        price,
        channel,
        url,
        dateTime,
        extra,
        place: index + 1,
      })),
    ),
  );
