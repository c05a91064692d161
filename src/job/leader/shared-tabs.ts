// Loaded when a job with `tabs: 'shared'` starts.
import { Alarm } from '../../common/clock.js';
import { TidemarkError } from '../../common/errors.js';
import { randomId } from '../../common/random-id.js';
import { clock } from '../../core/rxjs/stream.js';
import type { JobParts } from '../lifecycle/parts.js';
import { writeInbox } from '../lifecycle/requests.js';
import { operatorNamespace } from '../topology/namespaces.js';
import { ViewFanout } from '../topology/share.js';
import { Coverage } from './coverage.js';
import type { Election } from './election.js';
import { lockName } from './locks.js';
import { SharedElection } from './shared-election.js';
import { type Answer, type Message, TabChannel } from './tab-channel.js';
import type { Outcome, Request, StoreHealth, Transport } from './transport.js';

/** How long after a tab's message the leader looks again for what it wrote, and an asker for a sign of life. */
const FOLLOW_UP_MILLIS = 1000;

export function shareTabs(job: JobParts, name: string): [Election, Transport] {
  // The lock of the first separate slot, so that a release which changes `tabs` does not fight the one before.
  const channel = new TabChannel(`${lockName(job.settings.store, name)} 0`);
  const election = new SharedElection(name, channel, () => job.restart());
  return [election, new TabTransport(job, channel, election)];
}

class TabTransport implements Transport {
  readonly #job: JobParts;
  readonly #channel: TabChannel;
  readonly #election: SharedElection;
  readonly #coverage: Coverage;
  readonly #questions = new Map<string, (answer?: Answer) => void>();
  /** What this tab has shown while it leads. */
  readonly #views = new Map<string, unknown>();
  /** What the leader has shown, by namespace. */
  readonly #received = new Map<string, unknown>();
  readonly #followUp = new Alarm(clock, () => {
    if (this.#election.isLeader) this.#collect();
    else if (this.#questions.size > 0) this.#election.call({ type: 'ping' });
  });
  #hasFollowers = false;
  #isHandoverPlanned = false;

  constructor(job: JobParts, channel: TabChannel, election: SharedElection) {
    this.#job = job;
    this.#channel = channel;
    this.#election = election;
    this.#coverage = new Coverage(job.topology, channel, election);
    channel.listeners.push((message) => this.#hear(message));
    election.onNewTerm = () => {
      for (const resolve of this.#questions.values()) resolve();
      this.#coverage.onNewTerm();
      if (!election.isLeader) this.#views.clear();
      if (!channel.port) this.#followUp.set(Infinity);
    };
  }

  async ask(request: Request): Promise<Outcome> {
    await writeInbox(this.#job);
    return this.#askNow(request);
  }

  handOver(health: StoreHealth): void {
    const job = this.#job;
    if (this.#isHandoverPlanned) return;
    // One write at a time takes all that has gathered meanwhile.
    this.#isHandoverPlanned = true;
    void job.inbox.settled().then(async () => {
      this.#isHandoverPlanned = false;
      try {
        if (await writeInbox(job)) this.#askNow({ do: 'collect' }).catch(() => {});
        if (health.succeeded()) job.status.announce();
      } catch (error) {
        if (!job.stopped) health.failed(error);
      }
    });
  }

  onTopologyChange(namespace: string): void {
    if (this.#job.lifecycle.is('standby')) this.#showReceived(namespace);
    this.#coverage.onTopologyChange();
  }

  show(id: string, rows: unknown): void {
    this.#views.set(id, rows);
    if (!this.#hasFollowers) return;
    const text = this.#job.settings.codec.encode(rows, () => `The view ${id}`);
    this.#channel.post({ type: 'view', id, rows: text });
  }

  async #askNow(request: Request): Promise<Outcome> {
    if (!this.#channel.port || this.#election.isLeader) return undefined;
    const id = randomId();
    this.#election.call({ type: 'ask', id, request });
    const answer = await new Promise<Answer | undefined>((resolve) => this.#questions.set(id, resolve));
    this.#questions.delete(id);
    // A leader of an older version has met this tab's events, and is about to give way.
    if (answer?.error?.[0] === 'STORE_NEWER' && request.do !== 'import') return undefined;
    if (answer?.error) throw new TidemarkError(...answer.error);
    return answer && { value: answer.value };
  }

  #hear(message: Message): void {
    const { isLeader } = this.#election;
    if (isLeader) this.#hearAsLeader(message);
    else this.#hearAsFollower(message);
    // The last write of a closing tab, or any to localStorage, may land after its message.
    if (['resigning', 'leaving', isLeader ? 'ask' : 'here'].includes(message.type))
      this.#followUp.setDelay(FOLLOW_UP_MILLIS);
  }

  #hearAsFollower(message: Message): void {
    if (message.type === 'answer') this.#questions.get(message.id)?.(message);
    if (message.type !== 'view') return;
    const namespace = operatorNamespace(message.id);
    this.#received.set(namespace, this.#job.settings.codec.decode(message.rows));
    this.#showReceived(namespace);
  }

  #showReceived(namespace: string): void {
    const { topology, mailbox } = this.#job;
    const view = topology.operators.get(namespace)?.out;
    const rows = this.#received.get(namespace);
    if (view instanceof ViewFanout && this.#received.has(namespace)) mailbox.take(() => view.show(rows));
  }

  #hearAsLeader(message: Message): void {
    const { type } = message;
    if (type === 'hello' || type === 'leaving') this.#collect();
    if (type === 'hello') {
      this.#hasFollowers = true;
      for (const [id, rows] of this.#views) this.show(id, rows);
    }
    if (type === 'ask') void this.#answer(message.id, message.request);
  }

  async #answer(id: string, request: Request): Promise<void> {
    try {
      const value = await (request.do === 'drain' ? this.#job.drain() : this.#job.perform(request));
      this.#channel.post({ type: 'answer', id, value });
    } catch (error) {
      const code = error instanceof TidemarkError ? error.code : 'STORE_FAILED';
      // If this tab has failed or closed, the next leader is asked instead.
      if (this.#election.isLeader && !this.#job.stopped)
        this.#channel.post({ type: 'answer', id, error: [code, (error as Error).message] });
    }
  }

  #collect(): void {
    this.#job.perform({ do: 'collect' }).catch(() => {});
  }
}
