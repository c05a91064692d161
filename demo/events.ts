/** What every input gives. */
export interface ShopEvent {
  /** When it happened, in epoch milliseconds. */
  ts: number;
  /** How many milliseconds after that it came. */
  delay: number;
  visitor: string;
  /** The funnel and the orders look for `cart`, `order` and `payment`. */
  type?: string;
  page?: string;
  /** In milliseconds. */
  latency?: number;
  /** Of an order or a payment. */
  order?: string;
  amount?: number;
}

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** The start of the window of this size that holds the time. */
export const startOf = (time: number, size: number): number => Math.floor(time / size) * size;
