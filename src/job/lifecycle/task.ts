import { codeOf, show, TidemarkError } from '../../common/errors.js';
import { inSlices } from '../../common/slices.js';
import type { State } from '../../state/backend.js';
import { Log } from '../../state/checkpoint/log.js';
import type { StoredLog } from '../../state/stores/store.js';
import { Backlog } from '../inbox/backlog.js';
import type { LiveEvent } from '../inbox/inbox-records.js';
import type { Settings } from '../options.js';
import { checkVersions } from '../topology/compatibility.js';

/** Sends results once they are committed. It outlives its operator's subscription. */
export interface Courier {
  /** The result says whether any of the results that are committed now is still to be sent. */
  pending(): () => boolean;
  /** Called as a checkpoint is cut. The result is called once that is durable. */
  cut(): () => void;
  close(): void;
}

/** One stretch of owning a log: the state, from its restore until the job lets go of it. */
export class Tenure {
  readonly log: Log;
  readonly state: State;
  readonly backlog: Backlog;
  /** By the owner of their outbox. */
  readonly couriers = new Map<string, Courier>();
  /** Names the data in a message. */
  readonly where: string;
  /** Missing while the store cannot be opened, and the job runs in memory alone. */
  stored: StoredLog | undefined;
  readonly #settings: Settings;
  readonly #name: string;

  constructor(settings: Settings, name: string) {
    this.#settings = settings;
    this.#name = name;
    this.where = describe(settings);
    this.log = new Log(settings.codec);
    this.state = this.log.state;
    this.backlog = new Backlog(settings, this.state, settings.store.inbox(name), this.where);
  }

  /** Opens the log and fetches all that is stored. Rejects with `STORE_FAILED` if it is worth trying again. */
  async connect(
    onLost?: (reason: unknown) => void,
  ): Promise<{ chunks: string[]; records: Map<string, string> }> {
    try {
      this.stored = await this.#settings.store.open(this.#name, onLost);
      return { chunks: await this.stored.read(), records: await this.readInbox() };
    } catch (error) {
      await this.disconnect();
      throw storeFailure(this.#settings, 'read', error);
    }
  }

  /** Fills the state, and returns the inbox's events. */
  async restore({
    chunks,
    records,
  }: {
    chunks: string[];
    records: Map<string, string>;
  }): Promise<LiveEvent[]> {
    const where = `The state of ${this.where}`;
    await inSlices(this.log.read(where, chunks));
    checkVersions(where, this.state, this.#settings.version);
    const events = this.backlog.absorb(records);
    this.backlog.prune();
    return events;
  }

  readInbox(): Promise<Map<string, string>> {
    return this.#settings.store.inbox(this.#name).read();
  }

  async disconnect(): Promise<void> {
    const { stored } = this;
    this.stored = undefined;
    await stored?.close().catch(() => {});
  }

  closeCouriers(): void {
    for (const courier of this.couriers.values()) courier.close();
    this.couriers.clear();
  }
}

/** Replaces whatever is stored under a name, readable or not, with an empty checkpoint. */
export async function wipe(settings: Settings, name: string): Promise<void> {
  const tenure = new Tenure(settings, name);
  const { log } = tenure;
  try {
    const { records } = await tenure.connect();
    log.invalidate();
    const cut = await inSlices(log.cut());
    await settings.store.inbox(name).delete([...records.keys()]);
    if (cut && tenure.stored) await log.commit(cut, tenure.stored);
  } catch (error) {
    throw storeFailure(settings, 'empty', error);
  } finally {
    await tenure.disconnect();
  }
}

function describe({ name, store }: Settings): string {
  return `job ${show(name)} in ${store.location}`;
}

/** What a store has thrown, as an error of ours. */
export function storeFailure(settings: Settings, verb: string, cause: unknown): TidemarkError {
  if (cause instanceof TidemarkError) return cause;
  const cure =
    'Until it is closed, the job runs on in memory and tries again. Check free space and permissions.';
  return new TidemarkError(
    'STORE_FAILED',
    `Could not ${verb} ${describe(settings)}: ${show(cause)}. ${cure}`,
    { cause },
  );
}

export const isStoreFailure = (error: unknown): boolean => codeOf(error) === 'STORE_FAILED';
export const isStale = (error: unknown): boolean => codeOf(error) === 'STALE_WRITER';
