// Joins a database's snapshot to its log with no gap, and reopens a connection that is lost.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Backoff } from '../../common/backoff.js';
import { codeOf, TidemarkError } from '../../common/errors.js';
import type { ReplayContext, Replayed } from '../../job/source/replay.js';
import { type Connector, type Database, type DatabaseOffset, gap, refusal } from './database.js';
import { LogQueue } from './log-queue.js';
import type { TableChange, Transaction } from './transaction.js';

export type Captured = Replayed<Transaction, DatabaseOffset>;

/** How often a log that moves on without the followed tables gives a new offset. */
const QUIET_MS = 1000;

export async function* capture(
  connector: Connector,
  after: DatabaseOffset | undefined,
  { signal, setBacklog, setError, setOffset }: ReplayContext<DatabaseOffset>,
): AsyncGenerator<Captured> {
  const { name } = connector;
  const backoff = new Backoff(100, 5000);
  let offset = after;
  while (!signal.aborted) {
    const session = new AbortController();
    const close = (): void => session.abort();
    signal.addEventListener('abort', close);
    let reader: Reader | undefined;
    let wait = 0;
    try {
      setBacklog(true);
      const database = await connector.open(offset?.position ?? null, session);
      if (offset?.position && offset.server !== database.server)
        throw gap(name, 'this is not the database that the stored position belongs to.');
      setError();
      reader = new Reader(name, database, offset, session, setOffset);
      if (yield* reader.catchUp()) {
        setBacklog(false);
        yield* reader.follow();
      }
      offset = { ...reader.offset, shape: null };
    } catch (thrown) {
      if (signal.aborted) return;
      const error: unknown = session.signal.reason ?? thrown;
      if (error instanceof TidemarkError) throw error;
      // A driver's error may hold the connection's options, so only its text goes on.
      const problem = (error as Error).message || String(codeOf(error));
      if (connector.isLasting(error)) throw refusal(name, problem);
      const outage = new TidemarkError(
        'SOURCE_UNREACHABLE',
        `${name}: ${problem.replace(/\.$/, '')}. Trying again.`,
      );
      setError(outage);
      if (reader?.hasStreamed) backoff.reset();
      offset = reader?.offset ?? offset;
      wait = backoff.next();
    } finally {
      signal.removeEventListener('abort', close);
      close();
    }
    await sleep(wait, undefined, { signal });
  }
}

/** Reads over one connection. Its generators return whether they got there, or found that a snapshot is needed. */
class Reader {
  /** The last that the job was given. */
  offset: DatabaseOffset;
  hasStreamed = false;
  readonly #where: string;
  readonly #database: Database;
  readonly #session: AbortController;
  readonly #setOffset: (offset: DatabaseOffset) => void;
  #log: LogQueue | undefined;
  /** How far the log has been taken, which may be past the offset. */
  #position: string;

  constructor(
    where: string,
    database: Database,
    after: DatabaseOffset | undefined,
    session: AbortController,
    setOffset: (offset: DatabaseOffset) => void,
  ) {
    this.#setOffset = setOffset;
    this.#where = where;
    this.#database = database;
    this.#session = session;
    this.offset = { position: null, shape: null, time: 0, ...after, server: database.server };
    this.#position = this.offset.position ?? '';
  }

  async *catchUp(): AsyncGenerator<Captured, boolean> {
    const definitions = JSON.stringify(this.#database.definitions);
    const shape = createHash('sha256').update(definitions).digest('hex').slice(0, 16);
    if (this.offset.shape !== shape && !(yield* this.#snapshot(shape))) return false;
    return yield* this.follow(await this.#database.end());
  }

  async *#snapshot(shape: string): AsyncGenerator<Captured, boolean> {
    const { from, to, time: startedAt, pieces } = await this.#database.snapshot();
    const forAll = (op: 'snapshotStart' | 'truncate' | 'snapshotEnd'): TableChange[] =>
      this.#database.tables.map(({ schema, table }) => ({ op, schema, table }));

    this.offset = { ...this.offset, shape: null };
    yield this.#event(forAll('snapshotStart'), this.offset.time || startedAt);
    // The tables would be right without these transactions, but whoever reads the events is owed each one.
    if (this.offset.position) yield* this.follow(from, true);
    this.#position = from;
    const time = Math.max(startedAt, this.offset.time);
    yield this.#event(forAll('truncate'), time);
    for await (const piece of pieces) yield this.#event(piece, time);
    if (!(yield* this.follow(to))) return false;
    this.offset = { ...this.offset, position: to, shape };
    this.#position = to;
    yield this.#event(forAll('snapshotEnd'), this.offset.time);
    return true;
  }

  /** Gives the log's transactions, up to `until` if there is one. */
  async *follow(until?: string, ignoresStale = false): AsyncGenerator<Captured, boolean> {
    const database = this.#database;
    const end = until === undefined ? undefined : database.rank(until);
    let quietSince = performance.now();
    let reached = database.rank(this.#position);
    while (end === undefined || reached < end) {
      const log = (this.#log ??= await this.#openLog());
      this.#session.signal.throwIfAborted();
      const entry = log.peek();
      if (!entry) {
        await log.wait();
        continue;
      }
      if (end !== undefined && (reached = database.rank(entry.position)) > end) break;
      if (entry.isStale && !ignoresStale) return false;
      log.shift();
      this.hasStreamed = true;
      this.#position = entry.position;
      if (entry.changes.length > 0) yield this.#event(entry.changes, entry.time);
      else if (entry.position !== this.offset.position && performance.now() - quietSince >= QUIET_MS) {
        quietSince = performance.now();
        this.#setOffset(this.#advance(this.offset.time));
      }
    }
    return true;
  }

  async #openLog(): Promise<LogQueue> {
    const log = new LogQueue(this.#where, this.#session);
    await this.#database.stream(this.#position, log);
    return log;
  }

  #event(changes: TableChange[], time: number): Captured {
    return { value: { time, changes }, offset: this.#advance(time) };
  }

  #advance(time: number): DatabaseOffset {
    const { server, position, shape } = this.offset;
    return (this.offset = { server, position: position && this.#position, shape, time });
  }
}
