import type { JobParts } from '../lifecycle/parts.js';
import { loadOnDemand } from '../load.js';
import type { Settings } from '../options.js';
import { type Election, uncontested } from './election.js';
import { callsName, forkName, forksName } from './names.js';
import { SeparateElection } from './separate-election.js';
import type { Transport } from './transport.js';

/** A job's ties to the other tabs: the election that its options call for, and the ways to talk to them. */
export class Tabs {
  declare election: Election;
  /** There once a job with shared tabs has connected. */
  transport: Transport | undefined;
  isFork = false;
  readonly #job: JobParts;
  /** Open while other tabs can ask this one to erase. */
  #calls: BroadcastChannel | undefined;

  constructor(job: JobParts) {
    this.#job = job;
    this.election = electionFor(job.settings, job.settings.name);
  }

  /** Call it before each election. */
  async connect(): Promise<void> {
    const job = this.#job;
    const { name, store, isShared } = job.settings;
    if (!store.spansTabs) return;
    if (isShared && !this.transport)
      [this.election, this.transport] = (await loadOnDemand()).shareTabs(job, this.election.name);
    // Outside a browser an open channel would keep the process alive.
    if (this.#calls || !job.lifecycle.is('restoring') || typeof location === 'undefined') return;
    this.#calls = new BroadcastChannel(callsName(store, name));
    // The caller reports a tab that does not answer.
    this.#calls.onmessage = ({ data }) =>
      data.request &&
      loadOnDemand().then(
        ({ answer }) => answer(job, data),
        () => {},
      );
  }

  leave(): void {
    this.election.leave();
    this.#calls?.close();
    this.#calls = undefined;
  }

  /** Leaves the job's state to a newer version. The next election is for a state of this version's own. */
  fork(): void {
    const { settings } = this.#job;
    const { name, version, store } = settings;
    this.election.leave();
    this.election = electionFor(settings, forkName(name, version));
    this.transport = undefined;
    this.isFork = true;
    const record = new Map([[`${version}`, 'used']]);
    this.#job.serially(() => store.inbox(forksName(name)).put(record, false)).catch(() => {});
  }
}

/** Shared tabs replace it once they are loaded. Until then it gives the name to write to at unload. */
function electionFor({ store, isShared }: Settings, name: string): Election {
  return store.spansTabs && !isShared ? new SeparateElection(name, store) : uncontested(name);
}
