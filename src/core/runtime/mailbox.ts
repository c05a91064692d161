import type { Clock } from '../../common/clock.js';
import { Queue } from '../../common/queue.js';

type Task = () => void;

/**
 * Handles one thing at a time. An event, a timer or the end of an input is a turn, which runs through every
 * operator before the next begins. A job has one mailbox; outside a job, each subscription has its own.
 */
export class Mailbox {
  declare readonly clock: Clock;
  /** The wall time at which the live event being handled arrived, or `NaN`. Always a number, which spares it a box. */
  arrival = NaN;
  /** For the time where there is no `arrival`. A job's inbox replaces it, since it stamps some events only on demand. */
  readClock = (): number => this.clock.now();
  readonly #watchers = new Set<Task>();
  readonly #chores = new Queue<Task>();
  readonly #urgent = new Queue<Task>();
  readonly #turns = new Queue<Task>();
  #waiting = 0;
  #holds = 0;
  #busy = false;

  constructor(clock: Clock) {
    this.clock = clock;
  }

  now(): number {
    return Number.isNaN(this.arrival) ? this.readClock() : this.arrival;
  }

  /** Begins a turn if that is possible at once, in which case `leave` must follow. Spares each event a closure. */
  enter(): boolean {
    if (this.#busy || this.#holds + this.#waiting > 0) return false;
    return (this.#busy = true);
  }

  leave(): void {
    this.#busy = false;
    if (this.#waiting > 0 || this.#watchers.size > 0) this.#drain();
  }

  /** Takes a turn now, or after those that wait. */
  take(task: Task): void {
    this.#add(this.#turns, task);
  }

  /** Takes a turn now, or ahead of those that wait. */
  takeFirst(task: Task): void {
    this.#add(this.#urgent, task);
  }

  /** Connects or disconnects something, now or as soon as the current turn is over, even during a hold. */
  between(chore: Task): void {
    this.#add(this.#chores, chore);
  }

  /** Lets no further turn begin until the returned function has been called, once. */
  hold(): () => void {
    this.#holds++;
    return () => {
      this.#holds--;
      this.#drain();
    };
  }

  /** Calls back whenever the mailbox comes to rest, until the returned function is called. `atRest` must take no turn. */
  watch(atRest: Task): () => void {
    this.#watchers.add(atRest);
    return () => this.#watchers.delete(atRest);
  }

  /** Calls the watchers, if the mailbox is at rest. */
  notify(): void {
    if (this.#busy || this.#holds > 0) return;
    // Two mailboxes may be watching each other.
    this.#holds++;
    for (const watch of this.#watchers) watch();
    this.#holds--;
  }

  #add(queue: Queue<Task>, task: Task): void {
    queue.push(task);
    this.#waiting++;
    this.#drain();
  }

  #drain(): void {
    if (this.#busy) return;
    for (;;) {
      const chore = this.#chores.shift();
      const task = chore ?? (this.#holds > 0 ? undefined : (this.#urgent.shift() ?? this.#turns.shift()));
      if (!task) break;
      this.#waiting--;
      this.#busy = !chore;
      try {
        task();
      } finally {
        this.#busy = false;
      }
    }
    this.notify();
  }
}

/** Resolves once the mailbox is at rest and the condition holds. */
export function until(mailbox: Mailbox, condition: () => boolean): Promise<void> {
  return new Promise((resolve) => {
    const stop = mailbox.watch(() => {
      if (!condition()) return;
      stop();
      resolve();
    });
    mailbox.between(() => {});
  });
}
