// Erases keys from one stored state: the job's own, or one that a closed tab has left.
import { show, TidemarkError } from '../../common/errors.js';
import { type Key, spell } from '../../common/keys.js';
import { randomId } from '../../common/random-id.js';
import type { Sink } from '../../core/runtime/channel.js';
import type { Engine } from '../../core/runtime/engine.js';
import { Host } from '../../core/runtime/host.js';
import type { Operator } from '../../core/runtime/job-link.js';
import { Mailbox } from '../../core/runtime/mailbox.js';
import { isSideInput, readRecord, writeRecords } from '../inbox/inbox-records.js';
import type { Candidate, Target } from '../leader/transport.js';
import type { JobParts } from '../lifecycle/parts.js';
import type { Task } from '../lifecycle/task.js';
import type { Outbox } from '../sink/outbox.js';
import { Unsent } from '../sink/unsent.js';
import { storedIdentity } from '../topology/compatibility.js';
import type * as migration from '../topology/migration.js';
import { INBOX } from '../topology/namespaces.js';
import { upstreamOf } from '../topology/upstream.js';
import { holdsAny, leavesOf, likelyKeys, mentionOf } from './mentions.js';
import { forgetUnsent, subjectsOf, subjectTest, unsentKeys } from './subjects.js';

type Eraser = Pick<Engine<never>, 'keys' | 'forget' | 'dropEvents'>;

const NOWHERE: Sink<unknown> = {
  element() {},
  watermark() {},
  idle() {},
  end() {},
  error(error) {
    throw error;
  },
  due: () => Infinity,
};

/** What follows "operator ", "time " or "source ". */
export const idOf = (namespace: string): string => namespace.slice(namespace.indexOf(' ') + 1);

/** For the job's own task, use it in a turn. */
export class Erasure {
  readonly #job: JobParts;
  readonly #task: Task;
  readonly #migration: typeof migration;
  /** By namespace, parents before children, since a live table passes a deletion on. */
  readonly #erasers = new Map<string, Eraser | undefined>();
  /** By id. They come last, since they are sent those deletions. */
  readonly #sinks = new Map<string, Unsent<unknown>>();
  readonly #borrowed: Operator[] = [];

  constructor(job: JobParts, task: Task, deferred: typeof migration) {
    this.#job = job;
    this.#task = task;
    this.#migration = deferred;
    const { topology } = job;
    const depthOf = (namespace: string): number => {
      const operator = topology.operators.get(namespace);
      return operator ? upstreamOf(operator, topology.operators).length : Infinity;
    };
    const namespaces = task.state.namespaces().filter((namespace) => storedIdentity(task.state, namespace));
    for (const namespace of namespaces.sort((a, b) => depthOf(a) - depthOf(b) || 0)) {
      if (storedIdentity(task.state, namespace)?.kind === 'deliver')
        this.#sinks.set(idOf(namespace), this.#unsentOf(namespace));
      else this.#erasers.set(namespace, this.#eraserOf(namespace));
    }
  }

  /** Every key that there is, or may be, to forget. */
  candidates(records: ReadonlyMap<string, string>): Candidate[] {
    const found = new Map<string, Candidate>();
    const add = (id: string, keys: Iterable<Key>, isGuess: boolean): void => {
      for (const key of keys) found.set(spell([id, key]), { id, key, isGuess });
    };
    for (const [namespace, eraser] of this.#erasers) {
      const id = idOf(namespace);
      eraser?.dropEvents?.((event) => {
        add(id, subjectsOf(event), true);
        return false;
      });
      add(id, eraser?.keys?.() ?? likelyKeys(this.#task.state.of(namespace)), !eraser?.keys);
    }
    for (const [id, unsent] of this.#sinks) add(id, unsentKeys(unsent), true);
    // A table's deletion, which has the row in it, is yet to reach the sinks.
    const known = [...found.values()].filter(({ isGuess }) => !isGuess).map(({ key }) => key);
    for (const id of this.#sinks.keys()) add(id, known, true);
    const events = [...records.values()].flatMap((text) => this.#read(text)?.events ?? []);
    for (const { source, value } of events) if (!isSideInput(source)) add(source, leavesOf(value), true);
    for (const { value } of this.#setAside.rows()) add(INBOX, leavesOf(value), true);
    return [...found.values()];
  }

  /** Gives the error to reject with, once the rest is saved, if a key is where it cannot be erased. */
  forget(targets: readonly Target[]): TidemarkError | undefined {
    const keysFor = (id: string): Key[] =>
      targets.filter((target) => (target.id ?? id) === id).map(({ key }) => key);
    const stuck: string[] = [];
    for (const [namespace, eraser] of this.#erasers) {
      const id = idOf(namespace);
      const keys = keysFor(id);
      if (eraser?.forget) for (const key of keys) eraser.forget(key);
      else if (holdsAny(this.#task.state.of(namespace), keys)) stuck.push(id);
      const isAbout = subjectTest(keys);
      eraser?.dropEvents?.((event) => isAbout(event));
    }
    if (this.#task === this.#job.task) this.#job.topology.publish(true);
    for (const [id, unsent] of this.#sinks) forgetUnsent(unsent, keysFor(id));
    const isAbout = this.#testOf(targets);
    for (const { key, value } of this.#setAside.rows())
      this.#setAside.set(
        key,
        value.filter((entry) => !isAbout(entry)),
      );
    if (stuck.length === 0) return undefined;
    const problem = `the state of ${show(stuck)} seems to have the key too, and only a subscribed operator can erase it.`;
    const cure =
      'All else is erased. Subscribe it and call again, or drop its state with job.prune() or job.reset(id).';
    return new TidemarkError('NOT_READY', `job.forget: ${problem} ${cure}`);
  }

  /** Takes the events that have a key in them out of these records of the inbox. Resolves to whether there were any. */
  async scrub(records: ReadonlyMap<string, string>, targets: readonly Target[]): Promise<boolean> {
    const isAbout = this.#testOf(targets);
    const rewritten = new Map<string, string>();
    const outdated = [...records].filter(([, text]) => {
      const record = this.#read(text);
      if (!record) return isAbout(text);
      const events = record.events.filter(({ source, value }) => isSideInput(source) || !isAbout({ value }));
      if (events.length === record.events.length) return false;
      // Under a new id, since only a deletion reaches every copy of a record.
      for (const [id, rest] of writeRecords(this.#job.settings.codec, { ...record, events }))
        rewritten.set(`${id}-${randomId()}`, rest);
      return true;
    });
    if (rewritten.size > 0) await this.#task.storedInbox.put(rewritten, false);
    if (outdated.length > 0) await this.#task.storedInbox.delete(outdated.map(([id]) => id));
    return outdated.length > 0;
  }

  /** Does the one piece of work that needs the operators, and then closes those that were opened for it. */
  once<R>(work: (erasure: this) => R): R {
    try {
      return work(this);
    } finally {
      for (const operator of this.#borrowed) operator.close();
    }
  }

  get #setAside() {
    return this.#task.state.of(INBOX).table<string, unknown[]>('set aside');
  }

  #read(text: string): ReturnType<typeof readRecord> {
    return readRecord(this.#job.settings.codec, 'The inbox', text);
  }

  /** For an event's `{ value }`, or else the text of a damaged record. */
  #testOf(targets: readonly Target[]): (entry: unknown) => boolean {
    const keys = targets.map(({ key }) => key);
    const mentions = mentionOf(keys);
    const texts = [...leavesOf(keys)].map((part) => this.#job.settings.codec.encode(part, String));
    return (entry) =>
      typeof entry === 'string'
        ? texts.some((text) => entry.includes(text)) || keys.includes(entry)
        : mentions((entry as { value: unknown }).value);
  }

  #unsentOf(namespace: string): Unsent<unknown> {
    const { committers, state } = this.#task;
    const outbox = committers.get(namespace) as Outbox<unknown> | undefined;
    return outbox?.unsent ?? new Unsent(state.of(namespace), this.#job.settings.codec, idOf(namespace));
  }

  #eraserOf(namespace: string): Eraser | undefined {
    const { topology, task: own } = this.#job;
    const { state } = this.#task;
    const engine = this.#task === own && topology.engineOf(namespace);
    if (engine) return engine;
    const { kind } = storedIdentity(state, namespace) ?? {};
    const operator = topology.operators.get(namespace) ?? topology.retired.get(namespace);
    return operator && kind ? this.#borrow(operator, namespace) : undefined;
  }

  /** Opens an operator's engine on this state, where it gets no turn and is heard by nobody. */
  #borrow({ definition, lineage }: Operator, namespace: string): Eraser | undefined {
    const { settings, mailbox } = this.#job;
    const { state } = this.#task;
    const still = new Mailbox(mailbox.clock);
    still.hold();
    const options = { ...definition.options, onGap: 'skip', onMismatch: 'error' } as const;
    const host = new Host({ ...definition, options }, { ...lineage, job: undefined }, NOWHERE, still);
    try {
      this.#migration.checkCompatibility(host, state, namespace, settings);
    } catch {
      return undefined;
    }
    this.#migration.takeOver(host, state, namespace, settings);
    this.#borrowed.push(host);
    host.open(state.of(namespace));
    return host.engine;
  }
}
