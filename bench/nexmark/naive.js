// What each query must give in the end, worked out from arrays. It shares no code with the queries or the library.

function groups(items, keyOf) {
  const found = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (found.has(key)) found.get(key).push(item);
    else found.set(key, [item]);
  }
  return found;
}

const eachGroup = (items, keyOf, rowsOf) =>
  [...groups(items, keyOf)].flatMap(([key, group]) => rowsOf(group, key));

function join(left, leftKey, right, rightKey) {
  const index = groups(right, rightKey);
  return left.flatMap((a) => (index.get(leftKey(a)) ?? []).map((b) => [a, b]));
}

const columns = (row, names) => Object.fromEntries(names.split(' ').map((name) => [name, row[name]]));
const total = (numbers) => numbers.reduce((a, b) => a + b, 0);
const average = (numbers) => total(numbers) / numbers.length;
const greatest = (numbers) => numbers.reduce((a, b) => Math.max(a, b));
const floorTo = (time, step) => time - (time % step);
const day = ({ dateTime }) => new Date(dateTime).toJSON().split('T')[0];
const minute = ({ dateTime }) => new Date(dateTime).toUTCString().match(/\d\d:\d\d/)[0];

const SHORT_BID = 'auction bidder price dateTime extra';
const WHOLE_BID = `${SHORT_BID} channel url`;

const expanded = ([auction, bid]) => ({
  ...columns(auction, 'itemName description initialBid reserve expires seller category'),
  ...columns(bid, WHOLE_BID),
  opened: auction.dateTime,
  auctionExtra: auction.extra,
});

const bidsWithAuctions = ({ auctions, bids }) =>
  join(
    auctions,
    (auction) => auction.id,
    bids,
    (bid) => bid.auction,
  );

const winners = (input) =>
  eachGroup(
    bidsWithAuctions(input).filter(([a, b]) => b.dateTime >= a.dateTime && b.dateTime <= a.expires),
    ([auction]) => auction.id,
    (pairs) => pairs.sort(([, a], [, b]) => b.price - a.price || a.dateTime - b.dateTime).slice(0, 1),
  ).map(expanded);

function countsByPrice(name, bids, thingOf) {
  const range = ({ price }) => ['Low', 'Middle', 'High'][Number(price >= 1e4) + Number(price >= 1e6)];
  const ranges = { '': bids, Low: [], Middle: [], High: [], ...Object.fromEntries(groups(bids, range)) };
  return Object.fromEntries(
    Object.entries(ranges).map(([suffix, some]) => [name + suffix, new Set(some.map(thingOf)).size]),
  );
}

const statistics = (bids) => ({
  day: day(bids[0]),
  ...countsByPrice('bids', bids, (bid) => bid.id),
  ...countsByPrice('bidders', bids, (bid) => bid.bidder),
  ...countsByPrice('auctions', bids, (bid) => bid.auction),
});

const ANSWERS = {
  q0: ({ bids }) => bids.map((bid) => columns(bid, SHORT_BID)),
  q1: ({ bids }) => bids.map((bid) => ({ ...columns(bid, SHORT_BID), price: bid.price * 0.908 })),
  q2: ({ bids }) =>
    bids.filter((bid) => Number.isInteger(bid.auction / 123)).map((bid) => columns(bid, 'auction price')),
  q3: ({ auctions, people }) =>
    join(
      auctions,
      (auction) => auction.seller,
      people,
      (person) => person.id,
    )
      .filter(([auction, person]) => auction.category === 10 && /OR|ID|CA/.test(person.state))
      .map(([auction, person]) => ({ ...columns(person, 'name city state'), id: auction.id })),
  q4: (input) =>
    eachGroup(
      winners(input),
      (sale) => sale.category,
      (sales, category) => ({ category, price: average(sales.map((sale) => sale.price)) }),
    ),
  q5: ({ bids }) =>
    eachGroup(
      bids.flatMap(({ auction, dateTime }) =>
        [0, 1, 2, 3, 4].map((back) => ({ auction, start: floorTo(dateTime, 2000) - 2000 * back })),
      ),
      ({ start }) => start,
      (inWindow) => {
        const counts = eachGroup(
          inWindow,
          (bid) => bid.auction,
          (same, auction) => ({ auction, bids: same.length }),
        );
        const most = greatest(counts.map((row) => row.bids));
        return counts.filter((row) => row.bids === most);
      },
    ),
  q6: (input) =>
    eachGroup(
      winners(input),
      (sale) => sale.seller,
      (sales, seller) => {
        const last = sales.sort((a, b) => b.expires - a.expires || a.auction - b.auction).slice(0, 10);
        return { seller, price: average(last.map((sale) => sale.price)) };
      },
    ),
  q7: ({ bids }) =>
    eachGroup(
      bids,
      (bid) => floorTo(bid.dateTime, 10_000),
      (inWindow) => {
        const highest = greatest(inWindow.map((bid) => bid.price));
        return inWindow.filter((bid) => bid.price === highest).map((bid) => columns(bid, SHORT_BID));
      },
    ),
  q8({ people, auctions }) {
    const selling = new Set(auctions.map(({ seller, dateTime }) => `${seller} ${floorTo(dateTime, 10_000)}`));
    return people
      .map(({ id, name, dateTime }) => ({ id, name, windowStart: floorTo(dateTime, 10_000) }))
      .filter(({ id, windowStart }) => selling.has(`${id} ${windowStart}`));
  },
  q9: winners,
  q10: ({ bids }) =>
    bids.map((bid) => ({ ...columns(bid, SHORT_BID), day: day(bid), minute: minute(bid).replace(':', '') })),
  q11: ({ bids }) =>
    eachGroup(
      bids,
      (bid) => bid.bidder,
      (own, bidder) => {
        const sessions = [];
        for (const { dateTime } of own.sort((a, b) => a.dateTime - b.dateTime)) {
          if (!(dateTime <= sessions.at(-1)?.windowEnd))
            sessions.push({ bidder, bids: 0, windowStart: dateTime });
          sessions.at(-1).bids++;
          sessions.at(-1).windowEnd = dateTime + 10_000;
        }
        return sessions;
      },
    ),
  // Which window a bid falls in depends on the clock, but each falls in one.
  q12: ({ bids }) =>
    eachGroup(
      bids,
      (bid) => bid.bidder,
      (own, bidder) => ({ bidder, bids: own.length }),
    ),
  q13: ({ bids, side }) =>
    join(
      bids,
      (bid) => bid.auction % 10_000,
      side,
      (row) => row.key,
    ).map(([bid, { label }]) => ({ ...columns(bid, 'auction bidder price dateTime'), label })),
  q14: (input) =>
    ANSWERS.q1(input)
      .filter(({ price }) => price > 1e6 && price < 5e7)
      .map((bid) => {
        const hour = Number(minute(bid).slice(0, 2));
        const timeOfDay =
          hour === 7 || hour === 19 ? 'otherTime' : hour > 7 && hour < 19 ? 'dayTime' : 'nightTime';
        return { ...bid, timeOfDay, letterCs: bid.extra.split('c').length - 1 };
      }),
  q15: ({ bids }) => eachGroup(bids, day, statistics),
  q16: ({ bids }) =>
    eachGroup(
      bids,
      (bid) => `${bid.channel} ${day(bid)}`,
      (same) => ({ ...statistics(same), channel: same[0].channel, latest: same.map(minute).sort().at(-1) }),
    ),
  q17: ({ bids }) =>
    eachGroup(
      bids,
      (bid) => `${bid.auction} ${day(bid)}`,
      (same) => {
        const prices = same.map((bid) => bid.price).sort((a, b) => a - b);
        return {
          auction: same[0].auction,
          day: day(same[0]),
          ...countsByPrice('bids', same, (bid) => bid.id),
          minPrice: prices[0],
          maxPrice: prices.at(-1),
          meanPrice: average(prices),
          sumPrice: total(prices),
        };
      },
    ),
  q18: ({ bids }) =>
    eachGroup(
      bids,
      (bid) => `${bid.bidder} ${bid.auction}`,
      (same) => columns(same.sort((a, b) => a.dateTime - b.dateTime).at(-1), WHOLE_BID),
    ),
  q19: ({ bids }) =>
    eachGroup(
      bids,
      (bid) => bid.auction,
      (same) =>
        same
          .sort((a, b) => b.price - a.price)
          .slice(0, 10)
          .map((bid, above) => ({ ...columns(bid, WHOLE_BID), place: above + 1 })),
    ),
  q20: (input) =>
    bidsWithAuctions(input)
      .map(expanded)
      .filter(({ category }) => category === 10),
  q21: ({ bids }) =>
    bids.flatMap((bid) => {
      const known = ['apple', 'google', 'facebook', 'baidu'].indexOf(bid.channel.toLowerCase());
      const channelId = known >= 0 ? String(known) : new URL(bid.url).searchParams.get('channel_id');
      return channelId === null ? [] : { ...columns(bid, 'auction bidder price channel'), channelId };
    }),
  q22: ({ bids }) =>
    bids.map((bid) => {
      const [, dir1, dir2, dir3] = new URL(bid.url).pathname.split('/');
      return { ...columns(bid, 'auction bidder price channel'), dir1, dir2, dir3 };
    }),
};

/** The rows of a query, in no order, for what `generate` gave. */
export function naiveRows(name, { events, side }) {
  const byType = groups(events, (event) => event.type);
  return ANSWERS[name]({
    people: byType.get('person'),
    auctions: byType.get('auction'),
    bids: byType.get('bid'),
    side,
  });
}
