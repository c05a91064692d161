import type { Pgoutput } from 'pg-logical-replication';
import type { LogQueue } from '../changes/log-queue.js';
import type { Table } from './catalog.js';
import { rank } from './driver.js';
import { changeOf, type Relation, tableOfRow } from './rows.js';
import type { Parse } from './values.js';

/** Turns the messages of `pgoutput` into transactions. */
export class Decoder {
  readonly #tables: Table[];
  readonly #parserOf: (oid: number) => Parse;
  readonly #queue: LogQueue;
  readonly #relations = new Map<number, Relation & { logsKey: boolean }>();
  #position: string;
  #isInTransaction = false;

  constructor(tables: Table[], parserOf: (oid: number) => Parse, position: string, queue: LogQueue) {
    this.#tables = tables;
    this.#parserOf = parserOf;
    this.#position = position;
    this.#queue = queue;
  }

  /** The server has sent every transaction that was committed before `position`. At first that lags ours. */
  heartbeat(position: string): void {
    this.#queue.heard(0);
    if (this.#isInTransaction) return;
    if (rank(position) > rank(this.#position)) this.#position = position;
    this.#queue.commit(this.#position, 0);
  }

  decode(bytes: Buffer, parse: (bytes: Buffer) => Pgoutput.Message): void {
    this.#queue.heard(bytes.length);
    const oid = tableOfRow(bytes);
    if (oid !== undefined) return this.#row(oid, bytes);
    const message = parse(bytes);
    switch (message.tag) {
      case 'begin':
        this.#isInTransaction = true;
        return;
      case 'commit':
        this.#isInTransaction = false;
        this.#position = message.commitEndLsn ?? this.#position;
        return this.#queue.commit(this.#position, Math.floor(Number(message.commitTime) / 1000));
      case 'relation':
        return this.#define(message);
      case 'truncate':
        for (const { relationOid } of message.relations) {
          const relation = this.#relations.get(relationOid >>> 0);
          if (relation) this.#queue.add({ op: 'truncate', schema: relation.schema, table: relation.table });
        }
    }
  }

  #row(oid: number, bytes: Buffer): void {
    const relation = this.#relations.get(oid);
    if (relation?.logsKey) this.#queue.add(changeOf(bytes, relation));
    else if (relation) this.#queue.giveUp(`is from a time when ${relation.table} logged another key`);
  }

  #define(message: Pgoutput.MessageRelation): void {
    // The driver reads oids as signed.
    const known = this.#tables.find(({ oid }) => oid === message.relationOid >>> 0);
    if (!known) return;
    const logged = message.columns.map(
      ({ name, typeOid, typeMod }) => [name, typeOid >>> 0, typeMod] as const,
    );
    if (JSON.stringify(logged) !== JSON.stringify(known.columns.map((column) => column.slice(0, 3))))
      this.#queue.markStale();
    const key = known.key ?? [];
    const columns = logged.map(([name, type]) => ({ name, parse: this.#parserOf(type) }));
    this.#relations.set(known.oid, {
      schema: known.schema,
      table: known.table,
      key,
      columns,
      logsKey: key.every((name) => message.keyColumns.includes(name)),
    });
  }
}
