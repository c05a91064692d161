import type { Sink } from '../../core/runtime/channel.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import type { Fanout } from './share.js';

/** Beyond this many entries, a pipeline that starts later misses the rest. */
const MAX_ENTRIES = 100_000;

/**
 * What each source and operator has emitted for the events that an earlier run left in the inbox. They are replayed
 * at the restore, and a pipeline that is subscribed later, as on a lazily loaded route, gets them from here.
 */
export class Tape {
  /** Whether it is about to be played. */
  isDue = false;
  readonly #entries: [namespace: string, arrival: number, send: (sink: Sink<unknown>) => void][] = [];
  readonly #mailbox: Mailbox;
  readonly #outputs: () => Map<string, Fanout<unknown>>;

  /** `outputs` gives those that are subscribed, by namespace. */
  constructor(mailbox: Mailbox, outputs: () => Map<string, Fanout<unknown>>) {
    this.#mailbox = mailbox;
    this.#outputs = outputs;
  }

  /** How many entries it has, in all or of one namespace. */
  count(namespace?: string): number {
    return this.#entries.filter(([name]) => name === (namespace ?? name)).length;
  }

  clear(): void {
    this.#entries.length = 0;
  }

  /** Keeps what is emitted during the call. */
  record(emit: () => void): void {
    const outputs = this.#entries.length < MAX_ENTRIES ? [...this.#outputs()] : [];
    for (const [namespace, output] of outputs)
      output.tap = (send) => void this.#entries.push([namespace, this.#mailbox.arrival, send]);
    emit();
    for (const [, output] of outputs) output.tap = undefined;
  }

  /** Plays these namespaces to their subscribers of this tick. No operator among those may be open that has had it before. */
  play(namespaces: readonly string[]): void {
    this.isDue = true;
    this.#mailbox.takeFirst(() => {
      this.isDue = false;
      const outputs = this.#outputs();
      this.record(() => {
        for (const [namespace, arrival, send] of this.#entries.slice()) {
          this.#mailbox.arrival = arrival;
          if (namespaces.includes(namespace)) outputs.get(namespace)?.newcomers.forEach(send);
        }
      });
      this.#mailbox.arrival = NaN;
    });
  }
}
