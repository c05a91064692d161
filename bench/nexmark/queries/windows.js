// The queries over windows of time.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { map, mergeMap } from 'rxjs';
import { coGroupWindow, collect, count, deliver, keyBy, session, sliding, tumbling } from 'tidemark';
import { windowAll, windowBy, withProcessingTime } from 'tidemark';
import { dayOf, minuteOf } from './dates.js';

/** As `maxBy`, but with every value that has the greatest score. */
const allMaxBy = (score) => ({
  create: () => [],
  add(best, value) {
    const lead = best.length === 0 ? 1 : score(value) - score(best[0]);
    if (lead === 0) best.push(value);
    return lead > 0 ? [value] : best;
  },
  result: (best) => [...best],
});

/** Hot items: the auctions with the most bids in the last 10 seconds, every 2 seconds (`HOP`). */
export const q5 = ({ bid$ }) =>
  bid$.pipe(
    keyBy((bid) => bid.auction),
    windowBy(sliding('10s', '2s'), count(), { id: 'bids' }),
    // The counts of one sliding window all have its last millisecond as their time.
    windowAll(
      tumbling('2s'),
      allMaxBy((bids) => bids.value),
      { id: 'hottest' },
    ),
    mergeMap((hottest) => hottest.value),
    map(({ key, value }) => ({ auction: key, bids: value })),
  );

/** Highest bid: the bids with the highest price of each 10 seconds (`TUMBLE`). */
export const q7 = ({ bid$ }) =>
  bid$.pipe(
    windowAll(
      tumbling('10s'),
      allMaxBy((bid) => bid.price),
      { id: 'highest' },
    ),
    mergeMap((highest) => highest.value),
    map(({ auction, bidder, price, dateTime, extra }) => ({ auction, bidder, price, dateTime, extra })),
  );

/** Monitor new users: the people who registered and opened an auction in the same 10 seconds. */
export const q8 = ({ person$, auction$ }) =>
  person$.pipe(
    keyBy((person) => person.id),
    coGroupWindow(
      auction$.pipe(keyBy((auction) => auction.seller)),
      tumbling('10s'),
      (people, auctions) => (auctions.length > 0 ? people : []),
      { id: 'new-sellers' },
    ),
    map(({ value: { id, name }, window }) => ({ id, name, windowStart: window.start })),
  );

/** Log to file system: every bid as CSV, `PARTITIONED BY` day and minute. */
export function q10({ bid$, folder }) {
  // A file is named by its window, so one that is delivered again replaces itself.
  async function write({ window: { start }, value: lines }) {
    const partition = join(folder, dayOf(start), minuteOf(start).replace(':', ''));
    await mkdir(partition, { recursive: true });
    await writeFile(join(partition, `${start}.csv`), lines.join(''), { flush: true });
  }
  return bid$.pipe(
    map((bid) => `${bid.auction},${bid.bidder},${bid.price},${bid.dateTime},${bid.extra}\n`),
    windowAll(tumbling('10s'), collect(), { id: 'lines' }),
    deliver({
      id: 'files',
      async send(batch) {
        for (const { value } of batch) await write(value);
      },
    }),
  );
}

const bidsOfBidder = ({ key, value, window }) => ({
  bidder: key,
  bids: value,
  windowStart: window.start,
  windowEnd: window.end,
});

/** User sessions: how many bids each person made in each `SESSION` with a gap of 10 seconds. */
export const q11 = ({ bid$ }) =>
  bid$.pipe(
    keyBy((bid) => bid.bidder),
    windowBy(session('10s'), count(), { id: 'sessions' }),
    map(bidsOfBidder),
  );

/** Processing time windows: how many bids each person made in each 10 seconds of `PROCTIME()`. */
export const q12 = ({ bid$ }) =>
  bid$.pipe(
    withProcessingTime({ id: 'clock' }),
    keyBy((bid) => bid.bidder),
    windowBy(tumbling('10s'), count(), { id: 'bids' }),
    map(bidsOfBidder),
  );
