import { errorOf, show, VERBOSE } from '../../common/errors.js';
import { type Sink, UNTIMED } from '../../core/runtime/channel.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import type { Cell, State } from '../../state/backend.js';
import type { StatusBoard } from '../lifecycle/status.js';
import type { SourceOptions } from '../options.js';
import { type Position, positionCell } from '../topology/namespaces.js';

/** What every source needs of its job. */
export interface SourceJob {
  readonly mailbox: Mailbox;
  readonly status: StatusBoard;
  /** `emit` returns whether the event has counted. */
  readonly skipper: { emit<T>(out: Sink<T>, event: T): boolean } | undefined;
}

/** One connection to a source of a job. It counts the events that it lets in, and knows what its end means. */
export abstract class Source<T, Job extends SourceJob = SourceJob> {
  declare readonly id: string;
  declare readonly label: string;
  declare readonly out: Sink<T>;
  declare protected readonly job: Job;
  /** There while it runs. */
  protected position: Cell<Position> | undefined;
  readonly #flushes: boolean;
  #isFinished = false;

  constructor(id: string, options: SourceOptions, out: Sink<T>, job: Job) {
    this.id = id;
    this.label = `source ${show(id)}`;
    this.job = job;
    this.out = out;
    this.#flushes = options.onEnd === 'flush';
  }

  get isRunning(): boolean {
    return this.position !== undefined;
  }

  resume(state: State): void {
    if (this.position || this.#isFinished) return;
    this.position = positionCell(state, this.id);
    this.job.status.post(this.label);
    this.onResume();
  }

  pause(): void {
    if (!this.position) return;
    this.position = undefined;
    this.onPause();
  }

  /** Takes in nothing more. What waits for its turn is still handled. */
  abstract stopReading(): void;

  /** Lets an event in. Call it in a turn, while the source runs. */
  emit(value: T, offset?: unknown): void {
    const { position } = this;
    if (!position) return;
    if (position.value.flushed) {
      const message =
        VERBOSE &&
        `${this.label}: got ${show(value)} after its end had fired every window. Call job.reset(), or do without onEnd: 'flush'.`;
      return this.fail(errorOf('SOURCE_ENDED', message, this.label, value));
    }
    position.value.events++;
    position.value.offset = offset;
    position.touch();
    const { skipper, status } = this.job;
    if (!skipper) return this.out.element(value, UNTIMED);
    if (skipper.emit(this.out, value)) return;
    position.value.skipped = (position.value.skipped ?? 0) + 1;
    status.announce();
  }

  /** Ends the stream for a reason that is not the source's own end. Call it in a turn. */
  finish(failure?: { error: unknown }): void {
    if (!this.#retire()) return;
    if (failure) this.out.error(failure.error);
    else this.out.end(false);
  }

  /** The source's own error, which stays on the status until it is read again. Call it in a turn. */
  protected fail(error: unknown): void {
    if (!this.#isFinished) this.job.status.post(this.label, error);
    this.finish({ error });
  }

  /** The source's own end. Call it in a turn. */
  protected end(): void {
    const { position } = this;
    if (!this.#flushes || !position) return this.finish();
    if (!position.value.flushed) position.touch();
    position.value.flushed = true;
    if (this.#retire()) this.out.end(true);
  }

  protected abstract onResume(): void;

  protected abstract onPause(): void;

  #retire(): boolean {
    const wasLive = !this.#isFinished;
    this.#isFinished = true;
    this.stopReading();
    this.pause();
    return wasLive;
  }
}
