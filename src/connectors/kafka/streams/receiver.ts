import type { Key } from '../../../common/keys.js';
import { type Change, isChange } from '../../../core/operators/change.js';
import { UNTIMED } from '../../../core/runtime/channel.js';
import type { Context, Engine } from '../../../core/runtime/engine.js';
import { upgraded } from '../../../job/topology/compatibility.js';
import type { Cell, Table } from '../../../state/backend.js';
import type { TaskContext } from './context.js';
import type { Element, Entry, Piece, Progress } from './messages.js';
import { settleMove } from './moving-rows.js';

/** An event of a shuffle's source. */
export interface Arrival {
  readonly sender: number;
  readonly version: number;
  readonly entry: Entry;
}

interface ReceiverSettings {
  readonly id: string;
  readonly maxAhead: number | undefined;
  /** Whether the changes of one row may come from several senders. */
  readonly rowsMove: boolean;
  readonly onProgress: () => void;
}

type SenderState = { -readonly [Field in Exclude<keyof Progress, 'type'>]: Progress[Field] };

/**
 * The end of a shuffle at which events enter a task. Its watermark is the least of those of the senders that are not
 * idle, so one that has not spoken yet holds time back.
 */
export class Receiver implements Engine<Arrival> {
  readonly #context: Context<unknown>;
  readonly #task: TaskContext;
  readonly #settings: ReceiverSettings;
  readonly #senders: Cell<SenderState[]>;
  /** What has come of a long entry, by sender. Other senders' records may lie between its pieces, and so may a checkpoint. */
  readonly #pieces: Table<number, string[]>;

  constructor(context: Context<unknown>, task: TaskContext, settings: ReceiverSettings) {
    this.#context = context;
    this.#task = task;
    this.#settings = settings;
    const silent = (): SenderState => ({ watermark: -Infinity, idleAt: null, isCaughtUp: false });
    this.#senders = context.state.cell('senders', Array.from({ length: task.tasks }, silent));
    this.#pieces = context.state.table('pieces');
  }

  get senders(): readonly Readonly<SenderState>[] {
    return this.#senders.value;
  }

  /** Waits again for each idle sender that passes the test, from before any event that comes next. */
  async wake(hasInput: (sender: number, idleAt: Progress['idleAt']) => Promise<boolean>): Promise<void> {
    const looks = this.#senders.value.map(async (sender, at) => {
      const { idleAt } = sender;
      if (!idleAt || !(await hasInput(at, idleAt))) return;
      this.#context.turn(() => {
        if (sender.idleAt !== idleAt) return;
        sender.idleAt = null;
        this.#move(sender, sender.watermark, true);
      });
    });
    await Promise.all(looks);
  }

  element(arrival: Arrival): void {
    const { entry } = arrival;
    const sender = this.#senders.value[arrival.sender] as SenderState;
    if (typeof entry === 'number') return this.#move(sender, entry, false);
    if (!('type' in entry)) return this.#emit(entry, arrival);
    switch (entry.type) {
      case 'progress':
        sender.idleAt = entry.idleAt;
        sender.isCaughtUp = entry.isCaughtUp;
        this.#move(sender, entry.watermark, true);
        return this.#settings.onProgress();

      case 'piece':
        return this.#gather(arrival, entry);
      default:
        return this.#context.out.note?.(entry);
    }
  }

  #emit([timestamp, sent]: Element, { sender, version: from }: Arrival): void {
    const { version = 1, migrate } = this.#task.cluster.settings.job;
    let value = sent;
    if (from < version && migrate) {
      const { key } = sent as { key: Key };
      value = upgraded(
        migrate(sent, { from, id: this.#settings.id, part: 'event', key }),
        sent,
        this.#context.label,
      );
    }
    if (this.#settings.rowsMove && isChange(value as object)) {
      value = settleMove(this.#context.state, sender, value as Change<Key, unknown>);
      if (!value) return;
    }
    this.#context.out.element(value, timestamp ?? UNTIMED);
  }

  #gather(arrival: Arrival, { text, isLast }: Piece): void {
    const pieces = [...(this.#pieces.get(arrival.sender) ?? []), text];
    if (!isLast) return void this.#pieces.set(arrival.sender, pieces);
    this.#pieces.delete(arrival.sender);
    this.element({ ...arrival, entry: this.#task.codec.decode(pieces.join('')) as Entry });
  }

  #move(sender: SenderState, watermark: number, mayHaveRested: boolean): void {
    // Only the slowest can move the least on, which spares most watermarks a look at every sender.
    const matters = mayHaveRested || Math.min(sender.watermark, watermark) <= this.#context.watermark;
    sender.watermark = watermark;
    this.#senders.touch();
    if (matters) this.#combine();
  }

  /** As a union does: when all are idle, time goes as far as any of them got, and one that has ended has no say. */
  #combine(): void {
    const context = this.#context;
    let slowest = Infinity;
    let furthestIdle: number | undefined;
    for (const { watermark, idleAt } of this.#senders.value) {
      if (!idleAt) slowest = Math.min(slowest, watermark);
      else if (watermark < Infinity) furthestIdle = Math.max(furthestIdle ?? watermark, watermark);
    }
    const resting = slowest === Infinity ? furthestIdle : undefined;
    const watermark = resting ?? slowest;
    if (resting === undefined) context.setIdle(false);
    if (watermark < context.watermark) context.rewind(watermark, this.#settings.maxAhead);
    else context.raise(watermark);
    if (resting !== undefined) context.setIdle(true);
  }
}
