import { codeOf, show, TidemarkError, VERBOSE } from '../../common/errors.js';
import type { State } from '../../state/backend.js';
import type { Checkpoints } from '../../state/checkpoint/checkpoints.js';
import type { StoredInbox } from '../../state/stores/store.js';
import { Backlog } from '../inbox/backlog.js';
import type { LiveEvent } from '../inbox/inbox-records.js';
import type { Settings } from '../options.js';
import { checkVersions } from '../topology/compatibility.js';
import { offsetsOf } from '../topology/namespaces.js';

/** Sends results once they are committed. It outlives its operator's subscription. */
export interface Committer {
  /** The result says whether any of the results that are committed now is still to be sent. */
  pending(): () => boolean;
  /** Called as a checkpoint is cut. The result is called once that is durable. */
  cut(): () => void;
  close(): void;
}

/** One run on stored state, from its restore until the job lets go of it. */
export class Task {
  /** Aborted when the job lets go. */
  declare readonly signal: AbortSignal;
  declare readonly checkpoints: Checkpoints;
  declare readonly state: State;
  declare readonly storedInbox: StoredInbox;
  declare readonly backlog: Backlog;
  /** By the namespace of their operator. */
  readonly committers = new Map<string, Committer>();
  /** The durable offset of each replayable source. */
  committed = new Map<string, unknown>();
  readonly #settings: Settings;

  constructor(settings: Settings, name: string, signal = new AbortController().signal) {
    this.#settings = settings;
    this.signal = signal;
    this.checkpoints = settings.checkpointsOf(name);
    this.state = this.checkpoints.state;
    this.storedInbox = settings.store.inbox(name);
    this.backlog = new Backlog(settings, this.state, this.storedInbox, describe(settings));
  }

  /** Opens the store and fetches the inbox. Rejects with `STORE_FAILED` if it is worth trying again. */
  async connect(
    onLost?: (reason: unknown) => void,
    signal?: AbortSignal,
  ): Promise<{ isEmpty: boolean; records: Map<string, string> }> {
    try {
      const hasCheckpoint = await this.checkpoints.open(onLost, signal);
      const records = await this.storedInbox.read();
      return { isEmpty: !hasCheckpoint && records.size === 0, records };
    } catch (error) {
      await this.checkpoints.close();
      throw storeFailure(this.#settings, 'read', error);
    }
  }

  /** Fills the state, and returns the events of these records that it lacks. */
  async restore(records: ReadonlyMap<string, string> = new Map()): Promise<LiveEvent[]> {
    const where = `The state of ${describe(this.#settings)}`;
    await this.checkpoints.restore(where);
    checkVersions(where, this.state, this.#settings.version);
    this.committed = offsetsOf(this.state);
    const events = this.backlog.absorb(records);
    this.backlog.prune();
    return events;
  }

  closeCommitters(): void {
    for (const committer of this.committers.values()) committer.close();
    this.committers.clear();
  }
}

function describe({ name, store }: Settings): string {
  return `job ${show(name)} in ${store.location}`;
}

/** What a store has thrown, as an error of ours. */
export function storeFailure(settings: Settings, verb: string, cause: unknown): TidemarkError {
  if (cause instanceof TidemarkError) return cause;
  const cure = VERBOSE && 'Until it is closed, the job tries again. Check free space and permissions.';
  const problem = `Could not ${verb} ${describe(settings)}: ${show(cause)}.`;
  return new TidemarkError('STORE_FAILED', VERBOSE ? `${problem} ${cure}` : problem, { cause });
}

export const isStoreFailure = (error: unknown): boolean => codeOf(error) === 'STORE_FAILED';
export const isStale = (error: unknown): boolean => codeOf(error) === 'STALE_WRITER';
