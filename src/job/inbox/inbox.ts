import { errorOf, VERBOSE } from '../../common/errors.js';
import { randomId } from '../../common/random-id.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import { isPlainData, MAX_DEPTH } from '../../state/checkpoint/codec.js';
import type { StoredInbox } from '../../state/stores/store.js';
import type { Settings } from '../options.js';
import type { Backlog } from './backlog.js';
import { inOrder, isSideInput, type LiveEvent, writeRecords } from './inbox-records.js';
import { Stamps } from './stamps.js';
import { Unsaved } from './unsaved.js';

/** How many handled events are kept until a checkpoint has them. Half as many start one early. */
export const MAX_UNSAVED = 500_000;

/** How many events may wait for a restore, or for their turn. */
const MAX_WAITING = 1_000_000;

/** Where live events go. */
export interface Input {
  readonly id: string;
  readonly label: string;
  readonly isRunning: boolean;
  /** Called in a turn. */
  emit(value: never): void;
}

/** An input of the job's own, whose events travel as a source's do. Its id begins with a NUL. */
export interface SideInput extends Input {
  /** The page has been hidden. */
  onHidden(): void;
}

/** What the inbox needs of its job. */
export interface InboxJob {
  readonly mailbox: Mailbox;
  readonly settings: Pick<Settings, 'codec' | 'version'>;
  readonly topology: {
    readonly sources: ReadonlyMap<string, Input>;
    readonly tape: { record(emit: () => void): void };
    readonly isRefused: boolean;
  };
  storedInbox(): StoredInbox;
  /** An event has come that cannot be handled here and now, or the page is going away. */
  onHeld(): void;
  /** A checkpoint should not wait for the interval. */
  onFilling(): void;
}

/**
 * The way of a live event into the job. It is kept from its arrival until either a checkpoint or the store's
 * inbox has it, so that it can be written out at unload, handed to another tab, or replayed on other state.
 */
export class Inbox {
  readonly sideInputs = new Map<string, SideInput>();
  /** There while this job leads. */
  backlog: Backlog | undefined;
  /** While set, each event is written out as it comes. */
  isUnloading = false;
  /** The sequence number of the last event that was handled but not kept, until a checkpoint has it. */
  overflow = 0;
  /** The sequence number of the last event that has been received. */
  sequence = 0;
  /** That of our own event that is being handled, which is to blame if the job fails now. Or 0. */
  handling = 0;
  /** Events whose source is not running. */
  waiting: LiveEvent[] = [];
  /** A job in a worker replaces it, before any event, by one that its page mirrors. */
  unsaved = new Unsaved(randomId());
  readonly #job: InboxJob;
  readonly #stamps: Stamps;
  /** The events that an earlier run has left. */
  #restored = new WeakSet<LiveEvent>();
  /** Events to replay, the next one last. */
  #replaying: LiveEvent[] = [];
  #writing: Promise<unknown> = Promise.resolve();
  /** The last event that has been written, or is being written, since the page began to unload. */
  #writtenAtUnload = 0;
  #isRestoring = false;

  constructor(job: InboxJob) {
    const { mailbox } = job;
    this.#job = job;
    this.#stamps = new Stamps(mailbox.clock);
    mailbox.readClock = () => {
      if (!this.handling) return mailbox.clock.now();
      this.unsaved.restamp(this.handling, (mailbox.arrival = this.#stamps.own()));
      return mailbox.arrival;
    };
  }

  /** Whether events of this job wait for a source that nobody has subscribed to. */
  get hasWaiting(): boolean {
    return this.waiting.length > 0 && this.unsaved.size > 0;
  }

  /** Throws if the event is refused. The usual way makes no object and no closure, which spares each event 90 bytes. */
  receive(source: Input, value: unknown, time?: number): void {
    if (!isPlainData(value)) this.#checkStorable(source, value);
    const { mailbox } = this.#job;
    const { backlog } = this;
    const sequence = ++this.sequence;
    if (!backlog || this.isUnloading || !source.isRunning || !mailbox.enter())
      return this.#hold(source, value, time ?? mailbox.clock.now());

    const arrival = time ?? this.#stamps.next();
    const kept = this.unsaved.size;
    if (kept < MAX_UNSAVED) this.unsaved.add(source.id, sequence, time ?? this.#stamps.last, value);
    else this.overflow = sequence;
    backlog.receipts.note(source.id, this.unsaved.sender, sequence);
    this.#emit(source, value, arrival, sequence);
    mailbox.leave();
    if (kept === MAX_UNSAVED / 2) this.#job.onFilling();
  }

  /** Resolves once no write is under way. Until `endRestore`, what is written is also kept, as it may go unread. */
  beginRestore(): Promise<unknown> {
    this.#isRestoring = true;
    return this.#writing;
  }

  endRestore(): void {
    this.#isRestoring = false;
  }

  /** Forgets every event. */
  clear(): void {
    this.unsaved.remove(0, () => Infinity);
    this.overflow = 0;
  }

  /** Starts on state that has just been restored, which may lack any event that is still kept here. */
  open(backlog: Backlog, stored: readonly LiveEvent[]): void {
    this.backlog = backlog;
    this.waiting = [...stored, ...this.unsaved.events()];
    this.#restored = new WeakSet(stored);
    this.#replaying = [];
    this.overflow = 0;
  }

  /** Replays these events, and those that have waited for their source, ahead of any new ones. */
  replay(events: readonly LiveEvent[] = []): void {
    const added = [...this.waiting.splice(0), ...events];
    if (added.length === 0) return;
    this.#replaying = inOrder([...this.#replaying.reverse(), ...added]).reverse();
    const next = (): void => {
      const event = this.#replaying.pop();
      if (event && this.#restored.has(event)) this.#job.topology.tape.record(() => this.#handle(event));
      else if (event) this.#handle(event);
    };
    for (let turns = added.length; turns > 0; turns--) this.#job.mailbox.takeFirst(next);
  }

  /** Call it as a checkpoint is cut, and the result once it is known whether that is durable. */
  cut(backlog: Backlog): (isDurable: boolean) => void {
    const lastHandled = backlog.receipts.snapshot(this.unsaved.sender);
    const { overflow } = this;
    return (isDurable) => {
      if (isDurable && this.overflow === overflow) this.overflow = 0;
      if (isDurable) return this.unsaved.remove(0, lastHandled);
      if (this.unsaved.size <= MAX_UNSAVED) return;
      const excess = this.unsaved.events().slice(MAX_UNSAVED);
      const last = excess.findLast(({ source, sequence }) => sequence <= lastHandled(source));
      this.unsaved.remove((excess[0] as LiveEvent).sequence - 1, lastHandled);
      if (last) this.overflow = last.sequence;
    };
  }

  /** Writes the unsaved events to the store's inbox, after any earlier write. Resolves to whether there were any. */
  write(): Promise<boolean> {
    this.#writtenAtUnload = 0;
    return this.#track(this.#writing.then(() => this.#put(this.unsaved.events(), false)));
  }

  /** The same at once, for a page that is going away or a job that has failed, without the event that failed it. */
  writeNow(isFailure = false): Promise<boolean> {
    const culprit = this.handling;
    if (isFailure && culprit) this.unsaved.remove(culprit - 1, () => culprit);
    const write = this.#put(this.unsaved.events(this.#writtenAtUnload), true);
    // Only now, since the browser may stop this script anywhere, and the next call must then make up for it.
    this.#writtenAtUnload = this.sequence;
    return this.#track(write);
  }

  /** Resolves once no write is under way. */
  settled(): Promise<unknown> {
    return this.#writing;
  }

  #track(write: Promise<boolean>): Promise<boolean> {
    this.#writing = Promise.allSettled([this.#writing, write]).then(() => {});
    return write;
  }

  async #put(unsaved: readonly LiveEvent[], isUnloading: boolean): Promise<boolean> {
    const { codec, version } = this.#job.settings;
    const records = [...writeRecords(codec, { version, failures: 0, events: unsaved })];
    if (records.length === 0 || this.#job.topology.isRefused) return false;
    // A write that began before a restore is waited for, and so is read by whoever has this log next.
    const mayGoUnread = this.#isRestoring;
    await this.#job.storedInbox().put(new Map(records.map(([id, text]) => [id, text])), isUnloading);
    for (const [id, , events] of records) this.backlog?.note(id, events);
    const [first, last] = [unsaved[0], unsaved.at(-1)] as [LiveEvent, LiveEvent];
    if (!(mayGoUnread && this.#isRestoring)) this.unsaved.remove(first.sequence - 1, () => last.sequence);
    return true;
  }

  #checkStorable({ label }: Input, value: unknown): void {
    this.#job.settings.codec.encode(value, () => `An event of ${label}`, MAX_DEPTH);
  }

  /** Keeps an event that cannot be handled at once. */
  #hold({ id: source, label }: Input, value: unknown, arrival: number): void {
    const { sequence, unsaved } = this;
    const kept = unsaved.size;
    if (kept >= MAX_WAITING) {
      const cure = 'Await job.ready before pushing so many, or read them with job.replayable.';
      const message = VERBOSE && `${label}: ${MAX_WAITING} events are waiting already. ${cure}`;
      throw errorOf('LIMIT_REACHED', message, label, kept);
    }
    unsaved.add(source, sequence, arrival, value);
    const event = { sender: unsaved.sender, sequence, source, arrival, value };
    if (this.backlog) this.#job.mailbox.take(this.#handle.bind(this, event));
    if (!this.backlog || this.isUnloading) this.#job.onHeld();
  }

  #handle(event: LiveEvent): void {
    if (!this.backlog) return;
    const source = this.#job.topology.sources.get(event.source) ?? this.sideInputs.get(event.source);
    const isRunning = source?.isRunning;
    if (!isRunning && !isSideInput(event.source)) return void this.waiting.push(event);
    if (this.backlog.receipts.add(event) && isRunning)
      this.#emit(
        source,
        event.value,
        event.arrival,
        event.sender === this.unsaved.sender ? event.sequence : 0,
      );
  }

  #emit(source: Input, value: unknown, arrival: number, handling: number): void {
    const { mailbox } = this.#job;
    this.handling = handling;
    mailbox.arrival = arrival;
    source.emit(value as never);
    this.handling = 0;
    mailbox.arrival = NaN;
  }
}
