import { Queue } from '../../common/queue.js';
import {
  addInGroups,
  type BucketEvent,
  type Buckets,
  type BucketTotal,
} from '../../trailing/shared/buckets.js';
import { Link, serverUrl } from '../link.js';
import { countOnce } from './count-once.js';
import { openSession, type Session } from './session.js';

export interface IgniteOptions {
  /** A node's port for thin clients, as `ignite://user:password@host:10800`, or with `ignites:` for TLS. */
  url: string;
}

/** And so how many keys are counted at a time. */
const CONNECTIONS = 8;

/** The first call to a node may have to create the table, and plan its first query. */
const PATIENCE = 30_000;

/**
 * Buckets for `sharedTrailing` in Apache Ignite 2, with a SQL engine. It needs the package `apache-ignite-client`, and
 * creates the table `tidemark_buckets` and the cache `tidemark_events`.
 *
 * @example
 * ```ts
 * const buckets = igniteBuckets({ url: 'ignite://localhost:10800' });
 * ```
 */
export function igniteBuckets(options: IgniteOptions): Buckets {
  const url = serverUrl('igniteBuckets', options, ['ignite:', 'ignites:']);
  const links = Array.from(
    { length: CONNECTIONS },
    () => new Link(PATIENCE, (life) => openSession(url, life)),
  );
  const free = [...links];
  const waiting = new Queue<{ resolve(link: Link<Session>): void; reject(error: unknown): void }>();

  async function inTurn<R>(task: (session: Session) => Promise<R>): Promise<R> {
    const link =
      free.pop() ??
      (await new Promise<Link<Session>>((resolve, reject) => waiting.push({ resolve, reject })));
    try {
      return await link.use(task);
    } catch (error) {
      // Or each of them would wait out its own patience in turn.
      while (waiting.size > 0) waiting.shift()?.reject(error);
      throw error;
    } finally {
      const next = waiting.shift();
      if (next) next.resolve(link);
      else free.push(link);
    }
  }

  async function addInOrder(events: readonly BucketEvent[]): Promise<BucketTotal[][]> {
    const answers: BucketTotal[][] = [];
    for (const event of events) answers.push(await inTurn((session) => countOnce(session, event)));
    return answers;
  }

  return {
    location: `ignite://${url.hostname}:${url.port || 10800}`,
    add: (events) => addInGroups(events, addInOrder),
    close: async () => links.forEach((link) => link.close()),
  };
}
