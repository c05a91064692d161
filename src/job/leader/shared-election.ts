import { Alarm } from '../../common/clock.js';
import { clock } from '../../core/rxjs/stream.js';
import type { Election } from './election.js';
import { hasLocks, lock, PATIENCE_MILLIS } from './locks.js';
import type { Message, TabChannel } from './tab-channel.js';

/** Elects one tab to lead a shared job, and replaces a leader that does not answer. */
export class SharedElection implements Election {
  readonly name: string;
  /** Called when another tab may lead than before, so that what was asked of that one goes unanswered. */
  onNewTerm = (): void => {};
  readonly #channel: TabChannel;
  readonly #onMoved: () => void;
  readonly #silence = new Alarm(clock, () => this.usurp());
  /** Every tab holds this lock, so that `job.destroy` can wait for them all to leave. */
  #presence: Promise<(() => void) | undefined> | undefined;
  #queueing: AbortController | undefined;
  /** There while this tab leads. */
  #release: (() => void) | undefined;
  /** When it last took over. A random fraction settles a tie. */
  #since = 0;
  #isNew = true;

  /** The lock has the channel's name. After `onMoved`, this tab has won or lost the lead, and must call `elect`. */
  constructor(name: string, channel: TabChannel, onMoved: () => void) {
    this.name = name;
    this.#channel = channel;
    this.#onMoved = onMoved;
    channel.listeners.push((message) =>
      this.isLeader ? this.#hearAsLeader(message) : this.#hearAsFollower(message),
    );
  }

  get isLeader(): boolean {
    return !!this.#release;
  }

  async elect(): Promise<boolean> {
    this.#channel.open();
    if (hasLocks())
      this.#presence ??= lock(`${this.#channel.name} open`, { mode: 'shared' }).catch(() => undefined);
    // Without locks nobody can tell whether there is a leader, so a tab that has just opened takes over.
    if (!this.#release && (hasLocks() || this.#isNew)) this.#lead(await this.#lock({ ifAvailable: true }));
    this.#isNew = false;
    this.#queueing?.abort();
    this.#endTerm();
    if (this.#release) this.#proclaim();
    else {
      if (hasLocks()) void this.#seize({ signal: (this.#queueing = new AbortController()).signal });
      this.call({ type: 'hello' });
    }
    return this.isLeader;
  }

  leave(): void {
    this.unload();
    this.#queueing?.abort();
    this.#release?.();
    this.#release = undefined;
    this.#channel.close();
    void this.#presence?.then((release) => release?.());
    this.#presence = undefined;
    this.#endTerm();
  }

  unload(): void {
    this.#channel.post({ type: this.#release ? 'resigning' : 'leaving' });
  }

  /** Sends a message that the leader must acknowledge, or else be replaced. */
  call(message: Message): void {
    this.#channel.post(message);
    if (this.#silence.time === Infinity) this.#silence.setDelay(PATIENCE_MILLIS);
  }

  /** Takes the lead from the tab that has it. */
  usurp(): void {
    this.#queueing?.abort();
    void this.#seize({ steal: true });
  }

  #hearAsFollower({ type }: Message): void {
    if (type === 'here') this.#silence.set(Infinity);
    if (type === 'resigning' && !hasLocks()) void this.#seize({});
    if (type !== 'owner') return;
    this.#endTerm();
    this.call({ type: 'hello' });
  }

  #hearAsLeader(message: Message): void {
    const { type } = message;
    if (type === 'hello' || type === 'ping' || type === 'ask') this.#channel.post({ type: 'here' });
    // With locks a rival is old news. Without them the later one wins, and the other must learn of it.
    if (type !== 'owner' || hasLocks()) return;
    if (message.since >= this.#since) this.#lose();
    else this.#proclaim();
  }

  async #seize(options: LockOptions): Promise<void> {
    const { port } = this.#channel;
    const release = await this.#lock(options);
    if (!release) return;
    if (port !== this.#channel.port) return release();
    this.#lead(release);
    this.#onMoved();
  }

  #lead(release: (() => void) | undefined): void {
    if (!release) return;
    this.#release = release;
    this.#since = clock.now() + Math.random();
    this.#silence.set(Infinity);
  }

  /** Where locks are missing or denied, every attempt succeeds, and the proclamation unseats the leader before. */
  async #lock(options: LockOptions): Promise<(() => void) | undefined> {
    const unlocked = (): void => {};
    if (!hasLocks()) return unlocked;
    const onStolen = (): unknown => release === this.#release && this.#lose();
    const release = await lock(this.#channel.name, options, onStolen).catch(() => unlocked);
    return release;
  }

  #lose(): void {
    this.#release = undefined;
    this.#endTerm();
    this.#onMoved();
  }

  #proclaim(): void {
    this.#channel.post({ type: 'owner', since: this.#since });
  }

  #endTerm(): void {
    this.#silence.set(Infinity);
    this.onNewTerm();
  }
}
