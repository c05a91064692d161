import { show } from '../../common/errors.js';
import { offsetsOf } from '../../job/topology/namespaces.js';
import type { Checkpoint } from '../../state/checkpoint/checkpoints.js';
import type { Codec } from '../../state/checkpoint/codec.js';
import { PagedCheckpoints, type PagedOptions } from '../../state/paged/paged-checkpoints.js';
import { BrokerError } from './client/failures.js';
import type { Outgoing } from './client/outgoing.js';
import type { Changelog } from './state/changelog.js';
import { ABSENT, type Position } from './streams/source.js';

/** What a task's checkpoints need of it. */
export interface Committing {
  /** Aborted once nothing more may be committed. */
  readonly signal: AbortSignal;
  /** Takes all that has been written since the last cut. `offsets` are those of the sources, by id. */
  cut(offsets: ReadonlyMap<string, number>): Outgoing;
  /** Commits that in Kafka. Resolves to the offset that follows the changelog's last record. */
  commit(outgoing: Outgoing, offsets: ReadonlyMap<string, number>): Promise<number | undefined>;
}

/** Paged checkpoints of which each is first one Kafka transaction. None is tried again: after a failure the task restores. */
export class Transactions extends PagedCheckpoints {
  readonly #task: Committing;
  readonly #changelog: Changelog;
  readonly #where: string;
  /** Whether a cut has taken records and not committed them. */
  #isTorn = false;

  constructor(task: Committing, changelog: Changelog, codec: Codec, options: Omit<PagedOptions, 'open'>) {
    super(codec, { ...options, open: async () => changelog.disk });
    this.#task = task;
    this.#changelog = changelog;
    this.#where = options.where;
  }

  override *cut(): Generator<void, Checkpoint | undefined> {
    const [task, changelog] = [this.#task, this.#changelog];
    task.signal.throwIfAborted();
    if (this.#isTorn) throw this.#localFailure('its last checkpoint was not committed');
    const local = yield* super.cut();
    if (changelog.disk.failure) throw this.#localFailure(changelog.disk.failure.error);
    const positions = [...offsetsOf(this.state)] as [string, Position][];
    const offsets = new Map(positions.flatMap(([id, [offset]]) => (offset === ABSENT ? [] : [[id, offset]])));
    const outgoing = task.cut(offsets);
    const changes = changelog.disk.take();
    if (!local && outgoing.bytes + changes.batch.size === 0) return undefined;
    this.#isTorn = true;

    const commit = async (): Promise<void> => {
      changelog.write(changes, outgoing);
      const end = outgoing.bytes > 0 ? await task.commit(outgoing, offsets) : undefined;
      try {
        await local?.commit();
        changelog.settle(changes, end);
      } catch (error) {
        throw this.#localFailure(error);
      }
      this.#isTorn = false;
    };
    return { bytes: outgoing.bytes + (local?.bytes ?? 0), commit };
  }

  /** Not `STORE_FAILED`, at which a job would go on in memory. */
  #localFailure(cause: unknown): BrokerError {
    const problem = `could not be kept on the local disk: ${show(cause)}. The task starts again from what Kafka has.`;
    return new BrokerError('STORE_DAMAGED', `${this.#where} ${problem}`, { cause });
  }
}
