import type { MessageRecord } from '@platformatic/kafka';

/** What a record takes in a batch besides its key and its value, at most. */
const RECORD_BYTES = 16;

/** Text is cut into pieces of this many characters, which fit a record of an internal topic however they are escaped. */
export const PIECE = 100_000;

export const sizeOf = ({ key, value }: MessageRecord): number =>
  RECORD_BYTES + (key?.length ?? 0) + (value?.length ?? 0);

/** No cut parts a surrogate pair, whose halves UTF-8 could not carry. */
export function piecesOf(text: string): string[] {
  const pieces = [];
  for (let from = 0, to; from < text.length; from = to) {
    to = from + PIECE;
    if ((text.codePointAt(to - 1) ?? 0) > 0xffff) to++;
    pieces.push(text.slice(from, to));
  }
  return pieces;
}

/** The records of one transaction. */
export class Outgoing {
  /** By topic and partition, in order. */
  readonly records = new Map<string, Map<number, MessageRecord[]>>();
  bytes = 0;

  /** A value of `undefined` makes a tombstone. */
  add(topic: string, partition: number, key: Buffer | undefined, text: string | undefined): void {
    let partitions = this.records.get(topic);
    if (!partitions) this.records.set(topic, (partitions = new Map()));
    const record = {
      topic,
      partition,
      key,
      value: (text === undefined ? null : Buffer.from(text)) as Buffer,
    };
    if (!partitions.get(partition)?.push(record)) partitions.set(partition, [record]);
    this.bytes += sizeOf(record);
  }
}
