export interface BatchLimits {
  readonly maxBatch: number;
  readonly maxBytes: number;
}

interface Item {
  readonly bytes: number;
  /** It came of the same event as the one before. */
  readonly continuesTurn: boolean;
}

/** The most that a delivery's other fields, and a comma, add to its value in JSON. */
const ENVELOPE_BYTES = 120;

/** Cuts results into batches, between two turns where it can. A result over `maxBytes` goes alone. */
export function* batchesOf<T extends Item>(items: Iterable<T>, limits: BatchLimits): Generator<T[], void> {
  const batch: T[] = [];
  let bytes = 0;
  let turnStart = 0;
  for (const item of items) {
    if (!item.continuesTurn) turnStart = batch.length;
    while (batch.length > 0 && (batch.length >= limits.maxBatch || bytes + sizeOf(item) > limits.maxBytes)) {
      yield batch.splice(0, turnStart || batch.length);
      bytes = batch.reduce((sum, carried) => sum + sizeOf(carried), 0);
      turnStart = 0;
    }
    batch.push(item);
    bytes += sizeOf(item);
  }
  if (batch.length > 0) yield batch;
}

const sizeOf = (item: Item): number => item.bytes + ENVELOPE_BYTES;
