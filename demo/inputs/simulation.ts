// A shop that does not exist. Each visit follows from the seed and the second in which it starts, so the feed can
// be taken up anywhere.
import { MINUTE, type ShopEvent } from '../events.js';

export interface Simulated {
  /** When it reaches the dashboard. Its fraction of a millisecond makes it unique, so it serves as the offset. */
  arrival: number;
  /** From 0 to 1: how much of the worst delay its visitor's connection has. */
  lag: number;
  event: Omit<ShopEvent, 'ts' | 'delay'>;
}

export const OPENING = Date.UTC(2025, 5, 2, 9);

/** On average, in a second of the shop's own time. */
export const EVENTS_A_SECOND = 3.2;

const SEED = 2025;
const LONGEST_VISIT = 10 * MINUTE;
const PAGES = ['/', '/teapots', '/kettles', '/teapots/cast-iron', '/sale', '/journal', '/cups', '/about'];

/** The events that arrive after a time, in order and without end. */
export function* simulate(after: number): Generator<Simulated, never> {
  let coming: Simulated[] = [];
  for (let second = Math.floor((after - LONGEST_VISIT) / 1000); ; second++) {
    const end = (second + 1) * 1000;
    coming.push(...visit(second));
    const due = coming.filter(({ arrival }) => arrival > after && arrival < end);
    coming = coming.filter(({ arrival }) => arrival >= end);
    yield* due.sort((a, b) => a.arrival - b.arrival);
  }
}

/** The event as it is received, when the worst delay is `disorder` seconds. */
export function received({ arrival, lag, event }: Simulated, disorder: number): ShopEvent {
  const delay = Math.floor(lag * disorder * 1000);
  return { ...event, ts: Math.floor(arrival) - delay, delay };
}

function* visit(second: number): Generator<Simulated> {
  const random = seeded(SEED + second);
  const busy = 0.6 + 0.22 * Math.sin(second / 410) + 0.1 * Math.sin(second / 97);
  if (random() > busy) return;

  const number = second % 100_000;
  const lag = random() ** 6;
  let arrival = (second + random()) * 1000;
  function step(type: string, page: string, more?: Partial<ShopEvent>): Simulated {
    arrival += 3000 + random() * 25_000;
    const strain = 1 + 1.6 * Math.max(0, Math.sin(arrival / 260_000)) ** 12;
    const latency = Math.round((35 - 70 * busy * Math.log(1 - random())) * strain);
    return { arrival, lag, event: { visitor: `visitor ${number}`, type, page, latency, ...more } };
  }

  for (let views = 1 + random() * 8; views >= 1; views--)
    yield step('view', PAGES[Math.floor(random() ** 1.9 * PAGES.length)] ?? '/');
  if (random() > 0.46) return;
  yield step('cart', '/cart');
  if (random() > 0.55) return;
  const purchase = { order: `order ${number}`, amount: 12 + Math.floor(random() * 140) };
  yield step('order', '/checkout', purchase);
  if (random() < 0.8) yield step('payment', '/pay', purchase);
}

/** Numbers from 0 up to 1: a counter, scrambled. */
function seeded(seed: number): () => number {
  const scramble = (bits: number): number => Math.imul(bits ^ (bits >>> 16), 0x45d9f3b);
  let counter = scramble(scramble(seed));
  return () => (scramble(scramble(scramble(counter++))) >>> 0) / 2 ** 32;
}
