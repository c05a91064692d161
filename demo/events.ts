/** What a visitor does, in the order of the funnel. */
export const STEPS = ['view', 'cart', 'order', 'payment'] as const;

/** What every input gives. */
export interface ShopEvent {
  /** When it happened, in epoch milliseconds. */
  ts: number;
  visitor: string;
  type: string;
  page: string;
  /** In milliseconds. */
  latency?: number;
  /** Of an order or a payment. */
  order?: string;
  amount?: number;
}

export const MINUTE = 60_000;

export const startOfMinute = (time: number): number => Math.floor(time / MINUTE) * MINUTE;

/** The watermark at which the window of this time closes. */
export const closeOfMinute = (time: number): number => startOfMinute(time) + MINUTE - 1;
