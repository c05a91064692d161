// An auction site's events, after NEXMark's model. docs/nexmark.md says where the two differ.

/** Of every 50 events, the first is a person, the next three are auctions, and the rest are bids. */
const ROUND = 50;
const AUCTIONS_A_ROUND = 3;

const FIRST_ID = 1000;
const ACTIVE_PEOPLE = 1000;
const OPEN_AUCTIONS = 100;
/** An event may name a person or an auction that is still this many away from being made. */
const LEAD = 10;
/** A hot person or auction gives way to another after this many new ones. */
const HOT_FOR = 100;

const DELAYED_SHARE = 0.1;
const LONGEST_DELAY = 3000;

const STATES = ['AZ', 'CA', 'ID', 'OR', 'WA', 'WY'];
const HOT_CHANNELS = ['Apple', 'Google', 'Facebook', 'Baidu'];
const OTHER_CHANNELS = 10_000;
const SIDE_ROWS = 10_000;

/** Just before midnight, so that even a short run has two days. */
const START = Date.parse('2026-03-01T23:59:55Z');

/** `count` events in order of arrival, with `rate` to a second of event time, and the rows that q13 looks up. */
export function generate({ count, seed = 1, rate = 10_000, sideRows = SIDE_ROWS }) {
  const random = randomOf(seed);
  const longestAuction = Math.ceil((2 * OPEN_AUCTIONS * (ROUND / AUCTIONS_A_ROUND) * 1000) / rate);
  const site = new Site(random, longestAuction);
  const arrivals = Array.from({ length: count }, (_, number) => {
    const dateTime = START + Math.floor((number * 1000) / rate);
    const delay = random.chance(DELAYED_SHARE) ? random.below(LONGEST_DELAY + 1) : 0;
    return { event: site.next(number, dateTime), at: dateTime + delay };
  });
  const events = arrivals.sort((a, b) => a.at - b.at).map(({ event }) => event);
  const side = Array.from({ length: sideRows }, (_, key) => ({ key, label: random.text(8) }));
  return { events, side };
}

class Site {
  #people = 0;
  #auctions = 0;
  #random;
  #longestAuction;
  #hotChannels;
  #otherChannels;

  constructor(random, longestAuction) {
    this.#random = random;
    this.#longestAuction = longestAuction;
    const page = () => `https://example.com/${[5, 5, 5].map(random.text).join('/')}/item.htm?query=1`;
    this.#hotChannels = HOT_CHANNELS.map((channel) => ({ channel, url: page() }));
    this.#otherChannels = Array.from({ length: OTHER_CHANNELS }, (_, n) => ({
      channel: `channel-${n}`,
      url: random.chance(0.9) ? `${page()}&channel_id=${random.below(2 ** 31)}` : page(),
    }));
  }

  next(number, dateTime) {
    const place = number % ROUND;
    if (place === 0) return this.#person(dateTime);
    return place <= AUCTIONS_A_ROUND ? this.#auction(dateTime) : this.#bid(number, dateTime);
  }

  #person(dateTime) {
    const { below, pick, text } = this.#random;
    return {
      type: 'person',
      id: FIRST_ID + this.#people++,
      name: `${text(5)} ${text(7)}`,
      emailAddress: `${text(7)}@example.com`,
      creditCard: Array.from({ length: 4 }, () => 1000 + below(9000)).join(' '),
      city: text(8),
      state: pick(STATES),
      dateTime,
      extra: this.#padding(130),
    };
  }

  #auction(dateTime) {
    const { below, chance, text } = this.#random;
    const initialBid = this.#price();
    return {
      type: 'auction',
      id: FIRST_ID + this.#auctions++,
      itemName: text(3 + below(17)),
      description: text(3 + below(97)),
      initialBid,
      reserve: initialBid + this.#price(),
      dateTime,
      expires: dateTime + 1 + below(this.#longestAuction),
      seller: chance(3 / 4) ? hotOf(this.#people) : this.#recentOf(this.#people, ACTIVE_PEOPLE),
      category: 10 + below(5),
      extra: this.#padding(390),
    };
  }

  #bid(id, dateTime) {
    const { chance, pick } = this.#random;
    const { channel, url } = pick(chance(1 / 2) ? this.#hotChannels : this.#otherChannels);
    return {
      type: 'bid',
      id,
      auction: chance(1 / 2) ? hotOf(this.#auctions) : this.#recentOf(this.#auctions, OPEN_AUCTIONS),
      // The hot bidder is the person after the hot seller.
      bidder: chance(3 / 4) ? hotOf(this.#people) + 1 : this.#recentOf(this.#people, ACTIVE_PEOPLE),
      price: this.#price(),
      channel,
      url,
      dateTime,
      extra: this.#padding(68),
    };
  }

  #recentOf(made, most) {
    const recent = Math.min(made, most);
    return FIRST_ID + made - recent + this.#random.below(recent + LEAD);
  }

  /** In cents, with each power of ten from a dollar to a million as likely as the next. */
  #price() {
    return Math.round(100 * 10 ** (6 * this.#random.fraction()));
  }

  /** Brings an event to NEXMark's mean size: 200 bytes for a person, 500 for an auction and 100 for a bid. */
  #padding(mean) {
    return this.#random.text(Math.round(mean * (0.8 + 0.4 * this.#random.fraction())));
  }
}

const hotOf = (made) => FIRST_ID + Math.floor((made - 1) / HOT_FOR) * HOT_FOR;

/** xorshift32. */
function randomOf(seed) {
  let bits = Math.imul(seed, 0x9e3779b1) || 1;
  const fraction = () => {
    bits ^= bits << 13;
    bits ^= bits >>> 17;
    bits ^= bits << 5;
    return (bits >>> 0) / 2 ** 32;
  };
  const below = (bound) => Math.floor(fraction() * bound);
  const letters = Buffer.from(Array.from({ length: 2 ** 16 }, () => 97 + below(26)));
  return {
    fraction,
    below,
    chance: (share) => fraction() < share,
    pick: (items) => items[below(items.length)],
    text(length) {
      const from = below(letters.length - length);
      return letters.toString('latin1', from, from + length);
    },
  };
}
