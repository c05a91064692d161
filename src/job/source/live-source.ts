import type { Observable } from 'rxjs';
import { Lifetime, type Sink } from '../../core/runtime/channel.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import { listen } from '../../core/rxjs/stream.js';
import type { Inbox } from '../inbox/inbox.js';
import type { LiveSourceOptions, Settings } from '../options.js';
import { Source } from './source.js';

/** A source whose events cannot be read again, and so go through the inbox. */
export class LiveSource<T> extends Source<T> {
  /** A feed that every tab would receive alike, so that only the job's owner reads it. */
  readonly isFeed: boolean;
  readingSince = Infinity;
  readonly #isOneOfMany: boolean;
  readonly #event$: Observable<T>;
  readonly #inbox: Inbox;
  #reading: Lifetime | undefined;

  constructor(
    id: string,
    event$: Observable<T>,
    options: LiveSourceOptions,
    out: Sink<T>,
    job: { mailbox: Mailbox; inbox: Inbox; settings: Settings },
  ) {
    super(id, options, out, job.mailbox);
    this.isFeed = options.scope === 'job' && job.settings.isShared;
    this.#isOneOfMany = options.scope === 'tab' && job.settings.isShared;
    this.#event$ = event$;
    this.#inbox = job.inbox;
  }

  /** Call it between turns. */
  read(): void {
    if (this.#reading) return;
    const reading = (this.#reading = new Lifetime());
    this.readingSince = this.mailbox.clock.now();
    const fail = (error: unknown): void => {
      reading.close();
      this.mailbox.take(() => this.finish({ error }));
    };
    listen(reading, (subscriber) => this.#event$.subscribe(subscriber), {
      next: (value: T) => {
        try {
          this.#inbox.receive(this, value);
        } catch (error) {
          fail(error);
        }
      },
      error: fail,
      // The other tabs' events go on.
      complete: () => !this.#isOneOfMany && this.mailbox.take(() => this.end()),
    });
  }

  stopReading(): void {
    (this.#reading ??= new Lifetime()).close();
  }

  protected onResume(): void {
    if (this.isFeed) this.mailbox.between(() => this.isRunning && this.read());
  }

  protected onPause(): void {
    if (!this.isFeed || this.#reading?.closed) return;
    this.#reading?.close();
    this.#reading = undefined;
  }
}
