import { Alarm } from '../../common/clock.js';
import { type ErrorCode, TidemarkError } from '../../common/errors.js';
import { randomId } from '../../common/random-id.js';
import { clock } from '../../core/rxjs/stream.js';
import type { Settings } from '../options.js';
import type { Request, Seat } from './election.js';
import { hasLocks, lock, lockName, PATIENCE_MILLIS } from './locks.js';

/** How long after a tab's message the owner looks again for what it wrote, and an asker for a sign of life. */
const FOLLOW_UP_MILLIS = 1000;

/** Tabs of different releases meet here, so a message may be added but never changed. */
type Message =
  | { type: 'hello' | 'ping' | 'here' | 'leaving' | 'resigning' }
  | { type: 'owner'; since: number }
  | { type: 'view'; id: string; rows: string }
  | { type: 'ask'; id: string; request: Request }
  | Answer;

type Answer = { type: 'answer'; id: string; value?: unknown; error?: [ErrorCode, string] };

/** What a shared seat needs of its job. */
export interface SharedJob {
  readonly settings: Settings;
  /** Ownership has been won or lost, so the job must take its seat again. */
  moved(): void;
  perform(request: Request): Promise<unknown>;
  showView(id: string, rows: unknown): void;
}

/**
 * Elects one tab to own the job, and lets the others talk to it. Their events do not travel here but through
 * the store's inbox, which keeps them while ownership moves.
 */
export class SharedSeat implements Seat {
  readonly name: string;
  readonly #job: SharedJob;
  readonly #key: string;
  readonly #questions = new Map<string, (answer?: Answer) => void>();
  readonly #views = new Map<string, unknown>();
  readonly #silence = new Alarm(clock, () => void this.#seize({ steal: true }));
  readonly #followUp = new Alarm(clock, () => {
    if (this.#release) this.#collect();
    else if (this.#questions.size > 0) this.#call({ type: 'ping' });
  });
  #channel: BroadcastChannel | undefined;
  #queueing: AbortController | undefined;
  /** There while this tab owns the job. */
  #release: (() => void) | undefined;
  /** When it last took over. A random fraction settles a tie. */
  #since = 0;
  #hasFollowers = false;
  #isNew = true;

  constructor(job: SharedJob) {
    this.name = job.settings.name;
    this.#job = job;
    // The lock of the first separate slot, so that a release which changes `tabs` does not fight the one before.
    this.#key = `${lockName(job.settings.store, this.name)} 0`;
  }

  async take(): Promise<boolean> {
    this.#channel ??= new BroadcastChannel(this.#key);
    this.#channel.onmessage = ({ data }: MessageEvent<Message>) => this.#hear(data);
    // Without locks nobody can tell whether there is an owner, so a tab that has just opened takes over.
    if (!this.#release && (hasLocks() || this.#isNew)) this.#own(await this.#lock({ ifAvailable: true }));
    this.#isNew = false;
    this.#queueing?.abort();
    this.#giveUpQuestions();
    if (this.#release) this.#post({ type: 'owner', since: this.#since });
    else {
      if (hasLocks()) void this.#seize({ signal: (this.#queueing = new AbortController()).signal });
      this.#call({ type: 'hello' });
    }
    return !!this.#release;
  }

  leave(): void {
    this.unload();
    this.#queueing?.abort();
    this.#release?.();
    this.#channel?.close();
    this.#release = this.#channel = undefined;
    this.#followUp.set(Infinity);
    this.#views.clear();
    this.#giveUpQuestions();
  }

  unload(): void {
    this.#post({ type: this.#release ? 'resigning' : 'leaving' });
  }

  async ask(request: Request): Promise<{ value: unknown } | undefined> {
    if (!this.#channel || this.#release) return undefined;
    const id = randomId();
    this.#call({ type: 'ask', id, request });
    const answer = await new Promise<Answer | undefined>((resolve) => this.#questions.set(id, resolve));
    this.#questions.delete(id);
    if (answer?.error) throw new TidemarkError(...answer.error);
    return answer && { value: answer.value };
  }

  show(id: string, rows: unknown): void {
    this.#views.set(id, rows);
    if (this.#hasFollowers)
      this.#post({ type: 'view', id, rows: this.#job.settings.codec.encode(rows, () => `The view ${id}`) });
  }

  #hear(message: Message): void {
    if (this.#release) this.#hearAsOwner(message);
    else this.#hearAsFollower(message);
    // The last write of a closing tab, or any to localStorage, may land after its message.
    if (['resigning', 'leaving', this.#release ? 'ask' : 'here'].includes(message.type))
      this.#followUp.setDelay(FOLLOW_UP_MILLIS);
  }

  #hearAsFollower(message: Message): void {
    const { type } = message;
    if (type === 'here') this.#silence.set(Infinity);
    if (type === 'answer') this.#questions.get(message.id)?.(message);
    if (type === 'view') this.#job.showView(message.id, this.#job.settings.codec.decode(message.rows));
    if (type === 'resigning' && !hasLocks()) void this.#seize({});
    if (type !== 'owner') return;
    this.#giveUpQuestions();
    this.#call({ type: 'hello' });
  }

  #hearAsOwner(message: Message): void {
    const { type } = message;
    // With locks a rival is old news. Without them the later one wins, and the other must learn of it.
    if (type === 'owner' && !hasLocks()) {
      if (message.since >= this.#since) this.#lose();
      else this.#post({ type: 'owner', since: this.#since });
    }
    if (type === 'hello' || type === 'ping' || type === 'ask') this.#post({ type: 'here' });
    if (type === 'hello' || type === 'leaving') this.#collect();
    if (type === 'hello') {
      this.#hasFollowers = true;
      for (const [id, rows] of this.#views) this.show(id, rows);
    }
    if (type !== 'ask') return;
    const { id } = message;
    this.#job.perform(message.request).then(
      (value) => this.#post({ type: 'answer', id, value }),
      (error: unknown) => {
        const code = error instanceof TidemarkError ? error.code : 'STORE_FAILED';
        // If this tab has failed or closed, the next owner is asked instead.
        if (this.#release && code !== 'JOB_CLOSED')
          this.#post({ type: 'answer', id, error: [code, (error as Error).message] });
      },
    );
  }

  #collect(): void {
    this.#job.perform({ do: 'collect' }).catch(() => {});
  }

  async #seize(options: LockOptions): Promise<void> {
    const channel = this.#channel;
    if (options.steal) this.#queueing?.abort();
    const release = await this.#lock(options);
    if (!release) return;
    if (channel !== this.#channel) return release();
    this.#own(release);
    this.#job.moved();
  }

  #own(release: (() => void) | undefined): void {
    if (!release) return;
    this.#release = release;
    this.#since = clock.now() + Math.random();
    this.#silence.set(Infinity);
  }

  /** Where locks are missing or denied, every attempt succeeds, and the announcement unseats the owner before. */
  async #lock(options: LockOptions): Promise<(() => void) | undefined> {
    const unlocked = (): void => {};
    if (!hasLocks()) return unlocked;
    const release = await lock(this.#key, options, () => release === this.#release && this.#lose()).catch(
      () => unlocked,
    );
    return release;
  }

  #lose(): void {
    this.#release = undefined;
    this.#views.clear();
    this.#job.moved();
  }

  /** Sends a message that the owner must acknowledge. */
  #call(message: Message): void {
    this.#post(message);
    if (this.#silence.time === Infinity) this.#silence.setDelay(PATIENCE_MILLIS);
  }

  #giveUpQuestions(): void {
    this.#silence.set(Infinity);
    for (const resolve of this.#questions.values()) resolve();
  }

  #post(message: Message): void {
    this.#channel?.postMessage(message);
  }
}
