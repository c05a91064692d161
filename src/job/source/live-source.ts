import type { Observable } from 'rxjs';
import { Lifetime, type Sink } from '../../core/runtime/channel.js';
import { listen } from '../../core/rxjs/stream.js';
import type { Inbox } from '../inbox/inbox.js';
import type { LiveSourceOptions } from '../options.js';
import { Source, type SourceJob } from './source.js';

type LiveJob = SourceJob & { readonly inbox: Inbox };

/** A source whose events cannot be read again, and so go through the inbox. */
export class LiveSource<T> extends Source<T, LiveJob> {
  /** A feed that every tab would receive alike, so that only the leader reads it. */
  declare readonly isFeed: boolean;
  readingSince = Infinity;
  readonly #isOneOfMany: boolean;
  readonly #event$: Observable<T>;
  #reading: Lifetime | undefined;

  /** `scope` is given only where tabs are shared. */
  constructor(id: string, event$: Observable<T>, options: LiveSourceOptions, out: Sink<T>, job: LiveJob) {
    super(id, options, out, job);
    this.isFeed = options.scope === 'job';
    this.#isOneOfMany = options.scope === 'tab';
    this.#event$ = event$;
  }

  /** Call it between turns. */
  read(): void {
    if (this.#reading) return;
    const reading = (this.#reading = new Lifetime());
    this.readingSince = this.job.mailbox.clock.now();
    const fail = (error: unknown): void => {
      reading.close();
      this.job.mailbox.take(() => this.fail(error));
    };
    listen(reading, (subscriber) => this.#event$.subscribe(subscriber), {
      next: (value: T) => {
        try {
          this.job.inbox.receive(this, value);
        } catch (error) {
          fail(error);
        }
      },
      error: fail,
      // The other tabs' events go on.
      complete: () => !this.#isOneOfMany && this.job.mailbox.take(() => this.end()),
    });
  }

  stopReading(): void {
    (this.#reading ??= new Lifetime()).close();
  }

  protected onResume(): void {
    if (this.isFeed) this.job.mailbox.between(() => this.isRunning && this.read());
  }

  protected onPause(): void {
    if (!this.isFeed || this.#reading?.closed) return;
    this.#reading?.close();
    this.#reading = undefined;
  }
}
