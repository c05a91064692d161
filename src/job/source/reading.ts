import { Alarm } from '../../common/clock.js';
import { Lifetime } from '../../core/runtime/channel.js';
import { monotonicClock } from '../../core/rxjs/stream.js';

/** A source that says nothing of its backlog has caught up once it has had nothing to give for this long. */
const SILENCE_MILLIS = 500;

/** One pass over a replayable source, and what is known of it. The job keeps the latest, also once it is over. */
export class Reading extends Lifetime {
  /** What the source has last said of its backlog, if anything. */
  isBehind: boolean | undefined;
  /** Whether the job sets its pace, as it does for an iterable. */
  isPulled = false;
  /** Since when it has had nothing to give, as `Origin` describes it. */
  quietSince: number | undefined = Infinity;
  readonly commitListeners: ((offset: unknown) => unknown)[] = [];
  #isCaughtUp = false;
  #waitingSince = Infinity;
  /** The offset that the listeners have heard last. */
  #committed: unknown;
  readonly #onSilence: () => void;
  readonly #onCommitted: (error?: unknown) => void;
  readonly #look = new Alarm(monotonicClock, () => (this.isCaughtUp ? this.#onSilence() : this.watch()));

  constructor(onSilence: () => void, onCommitted: (error?: unknown) => void) {
    super();
    this.#onSilence = onSilence;
    this.#onCommitted = onCommitted;
    this.add(() => this.#look.set(Infinity));
  }

  get isCaughtUp(): boolean {
    return (this.#isCaughtUp ||=
      this.#waitingSince < Infinity &&
      this.#isMute &&
      monotonicClock.now() - this.#waitingSince >= SILENCE_MILLIS);
  }

  catchUp(): void {
    this.#isCaughtUp = true;
    this.#look.set(Infinity);
  }

  /** Notes since when the job has been waiting for the source. `Infinity` while it is not. */
  wait(since: number): void {
    if (!this.isCaughtUp) this.#waitingSince = since;
  }

  /** Someone must be told when it has caught up. Only then is a silence worth a timer. */
  watch(): void {
    if (!this.#isMute || this.#look.time !== Infinity || this.isCaughtUp) return;
    this.#look.setDelay(SILENCE_MILLIS - Math.max(0, monotonicClock.now() - this.#waitingSince));
  }

  /** Says that this offset is durable. Resolves once the listeners are done, and never rejects. */
  async commit(offset: unknown): Promise<void> {
    if (offset === undefined || offset === this.#committed || this.commitListeners.length === 0) return;
    this.#committed = offset;
    await Promise.all(this.commitListeners.map(async (listener) => listener(offset))).then(
      () => this.#onCommitted(),
      this.#onCommitted,
    );
  }

  get #isMute(): boolean {
    return this.isBehind === undefined && !this.closed;
  }
}
