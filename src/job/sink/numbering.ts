import { randomId } from '../../common/random-id.js';
import { clock } from '../../core/rxjs/stream.js';
import type { Cell, Tables } from '../../state/backend.js';
import type { Delivery } from './delivery.js';
import { highest } from './highest.js';

export type Names = Omit<Delivery<unknown>, 'value'>;

/** A result that was sent ahead of its checkpoint: its id, and a checksum of its value. */
export type Sent = [id: string, checksum: number];

/** More numbers than a full outbox takes. */
const RESERVE = 2 ** 21;

/** An id is "<sender>-<sequence>-<random>". Those of Tidemark 0.1 have two parts, and neither meaning. */
export function parseId(id: string): Names | undefined {
  const [sender = '', sequence, random] = id.split('-');
  return random === undefined ? undefined : { id, sender, sequence: Number(sequence) };
}

/**
 * Names the results of one `deliver`. One that is sent at unload may be in no checkpoint, so each run begins above
 * all that the last can have used: past a reserve, and past the clock in microseconds, should that not be stored.
 */
export class Numbering {
  readonly #cell: Cell<{ sender: string; last: number; floor: number }>;
  /** Keeps ids apart where one snapshot is imported in two places. */
  readonly #random = randomId().slice(8);
  /** By checksum, what an earlier run sent and this one has yet to give again, the next one last. */
  readonly #expected = new Map<number, Names[]>();
  #floor: number;
  /** The last number that is stored or sent, and so cannot be taken back. */
  #sealed: number;

  constructor(state: Tables) {
    this.#cell = state.cell('numbering', { sender: randomId(), last: 0, floor: 0 });
    const { last, floor } = this.#cell.value;
    this.#sealed = last;
    this.#floor = Math.max(
      Math.max(last, floor) + RESERVE,
      highest.sequence + 2,
      Math.min(clock.now() * 1000, 2 ** 52),
    );
  }

  get sender(): string {
    return this.#cell.value.sender;
  }

  /** Has the next checkpoint say where this run began. */
  reserve(): void {
    this.#cell.value.floor = this.#floor;
    this.#cell.touch();
  }

  /** The results of one turn have consecutive numbers, and a gap sets them apart from the turn before. */
  nextSequence(continuesTurn: boolean): number {
    return this.#use(Math.max(this.#cell.value.last + (continuesTurn ? 1 : 2), this.#floor));
  }

  /** A result that has been sent before gets its id again, unless a higher number has been given meanwhile. */
  next(continuesTurn: boolean, checksum: () => number): Names {
    if (this.#expected.size > 0) {
      const sent = this.#expected.get(checksum());
      for (let names; (names = sent?.pop());) {
        if (names.sequence <= this.#cell.value.last) continue;
        this.#use(names.sequence);
        return names;
      }
      this.#expected.clear();
    }
    const { sender } = this;
    const sequence = this.nextSequence(continuesTurn);
    return { id: `${sender}-${sequence}-${this.#random}`, sender, sequence };
  }

  seal(): void {
    this.#sealed = this.#cell.value.last;
  }

  /** Takes back the numbers since `seal`, to give the results of a replay the ids that they were sent with. */
  expect(sent: readonly Sent[]): void {
    const { value } = this.#cell;
    value.last = this.#sealed;
    this.#expected.clear();
    this.#cell.touch();
    for (const [id, checksum] of sent.toReversed()) {
      const names = parseId(id);
      if (!names || names.sequence <= this.#sealed) continue;
      // A first visit may have ended before any checkpoint had its sender.
      if (this.#sealed === 0) value.sender = names.sender;
      this.#floor = Math.max(this.#floor, names.sequence + 2);
      const alike = this.#expected.get(checksum) ?? [];
      alike.push(names);
      this.#expected.set(checksum, alike);
    }
  }

  /** Sorts the leading results that are expected as they were sent. A replay may fire wall timers in another order. */
  inOrderSent<R>(results: readonly R[], checksumOf: (result: R) => number): R[] {
    const taken = new Map<number, number>();
    const known: [sequence: number, result: R][] = [];
    for (const result of results) {
      const checksum = checksumOf(result);
      const count = (taken.get(checksum) ?? 0) + 1;
      const names = this.#expected.get(checksum)?.at(-count);
      if (!names) break;
      taken.set(checksum, count);
      known.push([names.sequence, result]);
    }
    return [...known.sort(([a], [b]) => a - b).map(([, result]) => result), ...results.slice(known.length)];
  }

  #use(sequence: number): number {
    this.#cell.value.last = sequence;
    this.#cell.touch();
    highest.sequence = Math.max(highest.sequence, sequence);
    return sequence;
  }
}
