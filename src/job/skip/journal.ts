import type { Sink } from '../../core/runtime/channel.js';
import type { EngineContext } from '../../core/runtime/context.js';
import type { Operator, Signal } from '../../core/runtime/job-link.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import { countRows, type State, type TableName } from '../../state/backend.js';
import type { Codec } from '../../state/checkpoint/codec.js';
import type { Key } from '../../common/keys.js';

/** A call of the operator's, and the wall time that it saw. */
type Entry = [signal: Signal | 'wall timers', value: unknown, timestamp: number | undefined, time: number];

/** A copy is made anew once the entries outnumber its rows and this, so that each entry pays a constant share of it. */
const LEAST_ENTRIES = 1000;

export function send(sink: Sink<never>, signal: Signal, value: unknown, timestamp?: number): void {
  sink[signal]?.(value as never, timestamp as number);
}

/**
 * Takes one operator back to where it was before an event. State is changed in place, so there is nothing to undo
 * that with. Instead this keeps an older copy of it, and all that the operator has been given since, to give it again.
 */
export class Journal {
  /** Whether the operator is being called from here, and so is to be let through. */
  isCalling = false;
  readonly operator: Operator;
  readonly namespace: string;
  readonly #state: State;
  readonly #codec: Codec;
  readonly #mailbox: Mailbox;
  #copy: [name: TableName, rows: string][] | undefined;
  #entries: Entry[] = [];
  #mostEntries = 0;
  /** How many entries there were before the latest event. */
  #mark = 0;
  /** There while the operator is being opened again: the tasks of its first turn. */
  #firstTurn: (() => void)[] | undefined;

  constructor(operator: Operator, state: State, namespace: string, codec: Codec, mailbox: Mailbox) {
    this.#mailbox = mailbox;
    this.operator = operator;
    this.namespace = namespace;
    this.#state = state;
    this.#codec = codec;
  }

  /** Listens for the turns that the engine takes by itself. Call it before that is opened on the context. */
  watch(context: EngineContext<unknown>): void {
    const [guard, afterTurn] = [context.guard.bind(context), context.afterTurn.bind(context)];
    context.afterTurn = (task) => (this.#firstTurn ? this.#firstTurn.push(task) : afterTurn(task));
    context.guard = (task) => {
      if (task === context.fireWallTimers && !this.isCalling && !context.closed) this.call('wall timers');
      else {
        // What else it does there cannot be done again. A view only emits.
        if (!this.isCalling && !this.operator.definition.isView) this.discard();
        guard(task);
      }
    };
  }

  /** Call it before an event first reaches the operator. */
  mark(): void {
    if (!this.#copy) {
      const tables = this.#state.of(this.namespace);
      const describe = (): string => `The state of ${this.operator.label}`;
      this.#mostEntries = Math.max(LEAST_ENTRIES, countRows(tables));
      this.#copy = Array.from(tables.all(), (table) => {
        const rows = Array.from(table.rows(), ({ key, value }) => [key, value]);
        return [table.name, this.#codec.encode(rows, describe)];
      });
    }
    this.#mark = this.#entries.length;
  }

  /** Lets go of a copy that has grown old. Call it outside an event, or before `mark`. */
  trim(): void {
    if (this.#entries.length > this.#mostEntries) this.discard();
  }

  discard(): void {
    this.#copy = undefined;
    this.#entries = [];
  }

  /** Calls the operator, and notes that. */
  call(signal: Entry[0], value?: unknown, timestamp?: number): void {
    const entry: Entry = [signal, value, timestamp, this.#mailbox.now()];
    if (this.#copy) this.#entries.push(entry);
    this.unnoted(() => this.#run(entry));
  }

  unnoted(call: () => void): void {
    const { isCalling } = this;
    this.isCalling = true;
    call();
    this.isCalling = isCalling;
  }

  /** Goes back to the mark. Mute the operator's output meanwhile, since all that it gives has been given before. */
  rollBack(): void {
    const { operator, namespace } = this;
    const { arrival } = this.#mailbox;
    const hasEnded = operator.context?.closed;
    operator.close();
    this.#state.remove(namespace);
    const tables = this.#state.of(namespace);
    for (const [name, rows] of this.#copy ?? []) {
      const table = tables.table(name);
      for (const [key, value] of this.#codec.decode(rows) as [Key, unknown][]) table.insert(key, value);
    }
    this.unnoted(() => {
      // A view's first turn is left for later, when it shows all its rows.
      const firstTurn = (this.#firstTurn = operator.definition.isView ? undefined : []);
      operator.open(tables);
      this.#firstTurn = undefined;
      for (const task of firstTurn ?? []) operator.context?.guard(task);
      for (const entry of this.#entries.slice(0, this.#mark)) {
        this.#mailbox.arrival = entry[3];
        this.#run(entry);
      }
    });
    this.#mailbox.arrival = arrival;
    if (hasEnded) operator.close();
    this.discard();
  }

  #run([signal, value, timestamp]: Entry): void {
    const { context } = this.operator;
    if (signal === 'wall timers') context?.guard(context.fireWallTimers);
    else send(this.operator, signal, value, timestamp);
  }
}
