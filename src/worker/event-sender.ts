import { type Observable, Subscription } from 'rxjs';
import { show } from '../common/errors.js';
import { Mailbox } from '../core/runtime/mailbox.js';
import { clock, listen } from '../core/rxjs/stream.js';
import { Inbox } from '../job/inbox/inbox.js';
import { Codec } from '../state/checkpoint/codec.js';
import type { StoredInbox } from '../state/stores/store.js';
import { pack } from './errors.js';
import type { Link } from './link.js';
import type { PageEvent, WorkerSide } from './protocol.js';

/**
 * An inbox numbers all its events in one sequence. So that the worker's own sources have numbers between two events
 * of the page, the page leaves this many out, which is more than may wait for a checkpoint.
 */
const SEQUENCE_GAP = 2 ** 21;

/** In the page: posts its events to the worker, and keeps each until the worker has made it durable. */
export class EventSender {
  readonly inbox: Inbox;
  readonly #link: Link<WorkerSide>;
  readonly #codec = new Codec();
  readonly #readings = new Map<string, Subscription>();
  #posted = 0;
  #workerSequence = 0;
  #isPlanned = false;

  constructor(link: Link<WorkerSide>, version: number, storedInbox: () => StoredInbox) {
    this.#link = link;
    // It is never opened, and so holds every event, as that of a following tab does.
    this.inbox = new Inbox({
      mailbox: new Mailbox(clock),
      settings: { codec: this.#codec, version },
      topology: { sources: new Map(), tape: { record() {} }, isRefused: false },
      storedInbox,
      onHeld: () => (this.inbox.isUnloading ? this.save() : this.#planPost()),
      onFilling() {},
    });
  }

  read(id: string, event$: Observable<unknown>): void {
    if (this.#readings.get(id)?.closed === false) return;
    const input = { id, label: `source ${show(id)}`, isRunning: false, emit() {} };
    const reading = new Subscription();
    this.#readings.set(id, reading);
    const end = (...error: [unknown] | []): void => {
      reading.unsubscribe();
      this.post();
      this.#link.tell('endSource', id, error.length > 0 ? pack(error[0]) : undefined);
    };
    listen(reading, (subscriber) => event$.subscribe(subscriber), {
      next: (value) => {
        this.inbox.sequence = Math.max(this.inbox.sequence, this.#workerSequence) + SEQUENCE_GAP;
        try {
          this.inbox.receive(input, value);
        } catch (error) {
          end(error);
        }
      },
      error: end,
      complete: end,
    });
  }

  stopReading(): void {
    for (const reading of this.#readings.values()) reading.unsubscribe();
  }

  /** Posts what has been pushed so far. */
  post(): void {
    const events = this.inbox.unsaved
      .events(this.#posted)
      .map(({ source, sequence, arrival, value }): PageEvent => [source, sequence, arrival, value]);
    this.#posted = this.inbox.sequence;
    if (events.length === 0) return;
    try {
      this.#link.tell('push', events);
    } catch {
      // A Proxy, such as a framework's reactive object, can be stored but not cloned.
      this.#link.tell(
        'push',
        this.#codec.decode(this.#codec.encode(events, () => 'An event')) as PageEvent[],
      );
    }
  }

  release(after: number, through: ReadonlyMap<string, number>, workerSequence: number): void {
    this.#workerSequence = workerSequence;
    this.inbox.unsaved.remove(after, (source) => through.get(source) ?? 0);
  }

  /** Writes what it keeps to the store's inbox, within this task. */
  save(): void {
    // The write first, as there may be time for no more. The worker needs them too, if the page comes back.
    this.inbox.writeNow().catch(() => {});
    this.post();
  }

  /** The events of one tick go in one message. */
  #planPost(): void {
    if (this.#isPlanned) return;
    this.#isPlanned = true;
    void Promise.resolve().then(() => {
      this.#isPlanned = false;
      this.post();
    });
  }
}
