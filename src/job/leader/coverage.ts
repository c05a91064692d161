import type { Topology } from '../topology/topology.js';
import type { SharedElection } from './shared-election.js';
import type { Message, TabChannel } from './tab-channel.js';

type Operators = Extract<Message, { type: 'operators' }>;

/**
 * Only the leader's pipelines run, so a tab that has one more, as on a lazily loaded route, takes the lead.
 * Where each has one that the other lacks, the lead goes to the tab that the user has last turned to.
 */
export class Coverage {
  readonly #topology: Topology;
  readonly #channel: TabChannel;
  readonly #election: SharedElection;
  /** Those of the tab that leads, if that is another. */
  #leaders: Operators | undefined;
  /** Whether this tab has subscribed or been shown since it last compared. */
  #isInUse = true;
  #isPlanned = false;

  constructor(topology: Topology, channel: TabChannel, election: SharedElection) {
    this.#topology = topology;
    this.#channel = channel;
    this.#election = election;
    channel.listeners.push((message) => {
      if (message.type === 'operators') this.#leaders = message;
      if (message.type === 'operators' || message.type === 'hello') this.#review();
    });
  }

  /** An arrow, since it also listens to the page. */
  readonly onTopologyChange = (): void => {
    this.#isInUse = true;
    if (this.#isPlanned) return;
    this.#isPlanned = true;
    // All pipelines of one tick count together.
    void Promise.resolve().then(() => {
      this.#isPlanned = false;
      this.#review();
    });
  };

  onNewTerm(): void {
    this.#leaders = undefined;
    const listen = this.#channel.port ? 'addEventListener' : 'removeEventListener';
    globalThis.document?.[listen]('visibilitychange', this.onTopologyChange);
  }

  #review(): void {
    const running = [...this.#topology.operators.keys()];
    const leaders = this.#leaders;
    if (this.#election.isLeader) {
      this.#isInUse = false;
      return this.#channel.post({ type: 'operators', running, finished: this.#finished() });
    }
    if (!leaders) return;
    const hasMore = running.some(
      (name) => !leaders.running.includes(name) && !leaders.finished.includes(name),
    );
    const hasAll = leaders.running.every((name) => running.includes(name));
    const isWanted = this.#isInUse && globalThis.document?.visibilityState === 'visible';
    this.#isInUse = false;
    if (!hasMore || !(hasAll || isWanted)) return;
    this.#leaders = undefined;
    this.#election.usurp();
  }

  /** The operators that have left because their sources were read to the end. Another tab could add nothing. */
  #finished(): string[] {
    const { retired, readings } = this.#topology;
    const hasEnded = ({ id }: { id: string }): boolean =>
      readings.has(id) && readings.get(id)?.quietSince === undefined;
    return [...retired].flatMap(([name, { lineage }]) => (lineage.origins.every(hasEnded) ? name : []));
  }
}
