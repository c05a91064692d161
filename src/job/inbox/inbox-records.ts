// Live events as the store's inbox holds them. docs/stores.md specifies the format.
import { CHUNK_SIZE } from '../../state/checkpoint/changes.js';
import { seal, unseal } from '../../state/checkpoint/chunk.js';
import type { Codec } from '../../state/checkpoint/codec.js';

export interface LiveEvent {
  /** Drawn at random by each job object, and so by each load of a page. */
  readonly sender: string;
  /** Counts the sender's events over all its sources. */
  readonly sequence: number;
  readonly source: string;
  readonly arrival: number;
  readonly value: unknown;
}

export interface InboxRecord {
  /** Of the job that received the events. */
  readonly version: number;
  /** How often a job has failed after replaying it. */
  readonly failures: number;
  /** Of one sender, in order. */
  readonly events: readonly LiveEvent[];
}

/** Whether a `source` is an input of the job's own, and none of the user's. */
export const isSideInput = (source: string): boolean => source.startsWith('\0');

type Stored = [sender: string, version: number, failures: number, ...[number, string, number, unknown][]];

/** Writes events as small records, by id. */
export function* writeRecords(
  codec: Codec,
  { version, failures, events }: InboxRecord,
): Generator<[id: string, text: string, events: LiveEvent[]]> {
  let text = '';
  let from = 0;
  for (const [index, { sender, sequence, source, arrival, value }] of events.entries()) {
    text += `,${codec.encode([sequence, source, arrival, value], () => `An event of the source ${source}`)}`;
    if (text.length < CHUNK_SIZE && index < events.length - 1) continue;
    const id = `${sender}-${events[from]?.sequence}-${sequence}`;
    yield [id, seal(`["${sender}",${version},${failures}${text}]`).text, events.slice(from, index + 1)];
    text = '';
    from = index + 1;
  }
}

/** Gives `undefined` for a damaged record. */
export function readRecord(codec: Codec, where: string, text: string): InboxRecord | undefined {
  const chunk = unseal(where, text);
  if (!chunk) return undefined;
  const [sender, version, failures, ...rest] = codec.decode(chunk.body) as Stored;
  const events = rest.map(([sequence, source, arrival, value]) => ({
    sender,
    sequence,
    source,
    arrival,
    value,
  }));
  return { version, failures, events };
}

/** By time of arrival, but each sender's in sequence, even if its clock was set back. Ties go by sender, as given. */
export function inOrder(events: readonly LiveEvent[]): LiveEvent[] {
  const latest = new Map<string, number>();
  const places = new Map([...new Set(events.map(({ sender }) => sender))].map((sender, at) => [sender, at]));
  const placeOf = ({ sender }: LiveEvent): number => places.get(sender) ?? 0;
  const ranked = events
    .toSorted((a, b) => placeOf(a) - placeOf(b) || a.sequence - b.sequence)
    .map((event) => {
      const rank = Math.max(event.arrival, latest.get(event.sender) ?? -Infinity);
      latest.set(event.sender, rank);
      return { event, rank };
    });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ event }) => event);
}
