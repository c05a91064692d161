import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { ClientConfig } from 'pg';
import { codeOf } from '../../common/errors.js';
import { check } from '../../common/options.js';
import type { Replay } from '../../job/source/replay.js';
import { capture } from '../changes/capture.js';
import { type Database, type DatabaseOffset, gap } from '../changes/database.js';
import type { LogQueue } from '../changes/log-queue.js';
import { checkDatabaseOptions, type DatabaseOptions } from '../changes/options.js';
import type { Transaction } from '../changes/transaction.js';
import { checkServer, claimSlot, describe, publish } from './catalog.js';
import { Decoder } from './decoder.js';
import { configOf, connect, loadDrivers, NAME, rank } from './driver.js';
import { Slot } from './slot.js';
import { takeSnapshot } from './snapshot.js';
import { DERIVED_TYPES, type DerivedType, parsers } from './values.js';

export interface PostgresChangesOptions extends DatabaseOptions {
  /** The name of the replication slot and of the publication, which are made if need be. Each job needs its own. */
  slot: string;
}

/**
 * A replayable source of a PostgreSQL database: a snapshot of the tables, and then each transaction on them.
 * It needs `pg` and `pg-logical-replication`, and `wal_level = logical` on the server.
 *
 * @example
 * ```ts
 * const db$ = job.replayable('db', postgresChanges({ connection: url, tables: ['orders'], slot: 'shop' }));
 * const orders$ = db$.pipe(tableOf<Order>('orders', { id: 'orders' }));
 * ```
 */
export function postgresChanges(options: PostgresChangesOptions): Replay<Transaction, DatabaseOffset> {
  checkDatabaseOptions(NAME, options, ['slot']);
  const isName = typeof options.slot === 'string' && /^[a-z0-9_]{1,63}$/.test(options.slot);
  check(isName, NAME, 'slot', 'up to 63 lower-case letters, digits and underscores', options.slot);
  const config = configOf(options.connection);

  return (after, context) => {
    const slot = new Slot(config, options.slot);
    context.onCommit(({ position }) => {
      if (!position) return undefined;
      return context.signal.aborted ? slot.releaseAtLast(position) : slot.release(position);
    });
    return capture({ name: NAME, isLasting, open: open.bind(null, config, options, slot) }, after, context);
  };
}

/** A lost connection, a lack of resources, a shutdown, a deadlock, a busy slot, or a table altered under a snapshot. */
const PASSING = /^(08...|53[0-3]00|57...|40...|55006|55P03|42703|42P01)$/;

function isLasting(error: unknown): boolean {
  const isFromServer = (error as { severity?: string }).severity !== undefined;
  if (isFromServer) return !PASSING.test(String(codeOf(error)));
  return error instanceof TypeError || /SASL|SSL connections|certificate/.test(String(error));
}

const TEXT_ARRAY = 1009;

async function open(
  config: ClientConfig,
  { tables: names, slot: name }: PostgresChangesOptions,
  slot: Slot,
  position: string | null,
  session: AbortController,
): Promise<Database> {
  const [pg] = await loadDrivers();
  const client = await connect(config, session);
  const end = async (): Promise<string> =>
    (await client.query('SELECT pg_current_wal_flush_lsn() AS at')).rows[0].at;

  const server = await checkServer(client);
  // Checked first, since publishing a table without a key would make its updates fail.
  await publish(client, await describe(client, names, name), name, position !== null);
  slot.release(await claimSlot(client, name, position));
  if (position && rank(position) > rank(await end()))
    throw gap(NAME, 'the log ends before the stored position, as after a restore from a backup.');
  const tables = await describe(client, names, name);
  const derived = await client.query<DerivedType>(DERIVED_TYPES);
  const parserOf = parsers(derived.rows, pg.types.getTypeParser(TEXT_ARRAY as number));

  /** The log does not hold ALTER TABLE, though that can change every row. */
  async function watchCatalog(queue: LogQueue): Promise<never> {
    for (;;) {
      await sleep(1000, undefined, { signal: session.signal });
      if (!isDeepStrictEqual(await describe(client, names, name), tables)) queue.markStale();
    }
  }

  return {
    server,
    tables,
    definitions: tables,
    end,
    rank,
    snapshot: () => takeSnapshot(config, tables, parserOf, session),
    stream(from, queue) {
      watchCatalog(queue).catch((error) => session.abort(error));
      return slot.stream(from, new Decoder(tables, parserOf, from, queue), queue, session);
    },
  };
}
