// The queries that look at one bid at a time. They need nothing but RxJS.
import { filter, map } from 'rxjs';

const inEuros = (dollars) => 0.908 * dollars;

/** Pass through: `SELECT … FROM bid`. */
export const q0 = ({ bid$ }) =>
  bid$.pipe(
    map(({ auction, bidder, price, dateTime, extra }) => ({ auction, bidder, price, dateTime, extra })),
  );

/** Currency conversion: each bid, with its price in euros. */
export const q1 = ({ bid$ }) =>
  bid$.pipe(
    map(({ auction, bidder, price, dateTime, extra }) => ({
      auction,
      bidder,
      price: inEuros(price),
      dateTime,
      extra,
    })),
  );

/** Selection: the bids `WHERE MOD(auction, 123) = 0`. */
export const q2 = ({ bid$ }) =>
  bid$.pipe(
    filter((bid) => bid.auction % 123 === 0),
    map(({ auction, price }) => ({ auction, price })),
  );

/** Calculation: the bids in a range of prices, with a `CASE` on the hour and a function of the user's. */
export const q14 = ({ bid$ }) =>
  bid$.pipe(
    filter(({ price }) => inEuros(price) > 1_000_000 && inEuros(price) < 50_000_000),
    map(({ auction, bidder, price, dateTime, extra }) => ({
      auction,
      bidder,
      price: inEuros(price),
      timeOfDay: timeOfDay(new Date(dateTime).getUTCHours()),
      dateTime,
      extra,
      letterCs: occurrences(extra, 'c'),
    })),
  );

function timeOfDay(hour) {
  if (hour >= 8 && hour <= 18) return 'dayTime';
  return hour <= 6 || hour >= 20 ? 'nightTime' : 'otherTime';
}

function occurrences(text, letter) {
  let found = 0;
  for (let at = text.indexOf(letter); at >= 0; at = text.indexOf(letter, at + 1)) found++;
  return found;
}

const CHANNEL_IDS = new Map([
  ['apple', '0'],
  ['google', '1'],
  ['facebook', '2'],
  ['baidu', '3'],
]);

/** Add channel id: from a list of known channels, or else by `REGEXP_EXTRACT` from the URL. */
export const q21 = ({ bid$ }) =>
  bid$.pipe(
    map(({ auction, bidder, price, channel, url }) => {
      const channelId = CHANNEL_IDS.get(channel.toLowerCase()) ?? /(?:&|^)channel_id=([^&]*)/.exec(url)?.[1];
      return { auction, bidder, price, channel, channelId };
    }),
    filter(({ channelId }) => channelId !== undefined),
  );

/** URL directories: the first three of each bid's URL, as by `SPLIT_INDEX`. */
export const q22 = ({ bid$ }) =>
  bid$.pipe(
    map(({ auction, bidder, price, channel, url }) => {
      const [dir1, dir2, dir3] = url.split('/').slice(3);
      return { auction, bidder, price, channel, dir1, dir2, dir3 };
    }),
  );
