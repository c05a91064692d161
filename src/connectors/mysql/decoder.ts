import type { AnyBinlogEvent, BinlogEventByName, RowsEvent, TableMapEvent } from '@vlasky/zongji';
import { refusal } from '../changes/database.js';
import type { LogQueue } from '../changes/log-queue.js';
import type { Server, Table } from './catalog.js';
import { NAME, split } from './driver.js';
import { readStatement } from './statements.js';
import { RowReader } from './values.js';

/** MariaDB's own types, which its log gives as plain text or bytes. */
const DISGUISED = /^(json|uuid|inet[46])$/;
const STRING = /^\w*(char|text|binary|blob)/;

/** Turns the events of the binary log into transactions. */
export class Decoder {
  readonly #server: Server;
  readonly #tables: Table[];
  readonly #queue: LogQueue;
  /** By the log's number for a table, which changes with its definition, and may be used again in the next file. */
  readonly #mapped = new Map<number, { from: Table; reader: RowReader; isCorrected: boolean }>();
  #file: string;
  #byte: number;
  #isInTransaction = false;

  constructor(server: Server, tables: Table[], position: string, queue: LogQueue) {
    this.#server = server;
    this.#tables = tables;
    this.#queue = queue;
    ({ file: this.#file, byte: this.#byte } = split(position));
  }

  decode(event: AnyBinlogEvent): void {
    this.#queue.heard(event.size);
    const name = event.getEventName();
    switch (name) {
      case 'tablemap':
        return this.#map(event as TableMapEvent);
      case 'writerows':
      case 'updaterows':
      case 'deleterows':
        return this.#rows(name, event as RowsEvent);
      case 'rotate':
        // A transaction never spans two files. One that is open here was cut off by a crash of the server.
        if (this.#isInTransaction) this.#queue.rollBack();
        this.#mapped.clear();
        ({ binlogName: this.#file, position: this.#byte } = event as BinlogEventByName<'rotate'>);
        return this.#commit(event, 0);
      case 'mariadbgtid':
        this.#isInTransaction = !(event as BinlogEventByName<'mariadbgtid'>).standalone;
        return;
      case 'gtid':
      case 'anonymousgtid':
        return;
      case 'query':
        return this.#statement(event as BinlogEventByName<'query'>);
      case 'xaprepare':
        if (!(event as BinlogEventByName<'xaprepare'>).onePhase && this.#queue.hasOpenChanges) {
          const cure = 'Write to it by ordinary transactions, and call job.reset().';
          throw refusal(
            NAME,
            `a two-phase XA transaction changed a followed table, which is not supported. ${cure}`,
          );
        }
        return this.#commit(event);
      case 'xid':
        return this.#commit(event);
      default:
        // A heartbeat is no event of the log, so its position need not lie between two transactions.
        if (!this.#isInTransaction) this.#commit(event, name === 'heartbeat' ? 0 : event.nextPosition);
    }
  }

  #commit(event: AnyBinlogEvent, next = event.nextPosition): void {
    this.#isInTransaction = false;
    // What the server sends as a stream opens has the position 0, or an earlier one.
    this.#byte = Math.max(this.#byte, next);
    this.#queue.commit(`${this.#file}:${this.#byte}`, event.timestamp);
  }

  #statement(event: BinlogEventByName<'query'>): void {
    const { head, truncates, outdates } = readStatement(
      event.query,
      event.schema,
      this.#tables,
      this.#server.foldsCase,
    );
    for (const { schema, table } of truncates) this.#queue.add({ op: 'truncate', schema, table });
    if (outdates) this.#queue.markStale();
    if (head === 'BEGIN' || head.startsWith('XA START')) this.#isInTransaction = true;
    // These are logged, after rows that they undo, if the transaction also wrote to a table that cannot roll back.
    else if (head === 'ROLLBACK') this.#queue.rollBack();
    else if (head.startsWith('ROLLBACK TO') && this.#queue.hasOpenChanges)
      this.#queue.giveUp('was partly rolled back');
    if (!this.#isInTransaction || head === 'COMMIT' || head === 'ROLLBACK') this.#commit(event);
  }

  #map(event: TableMapEvent): void {
    if (!event.hasSelfDescribingMetadata())
      return this.#queue.giveUp('was logged without binlog_row_metadata=FULL');
    if (this.#mapped.get(event.tableId)?.isCorrected === false) return;
    const from = this.#tables.find(
      ({ schema, table }) => schema === event.schemaName && table === event.tableName,
    );
    const entry = event.tableMap[event.tableId];
    if (!from || !entry) return;
    // With MariaDB the driver also gives the columns after a geometry the wrong character sets.
    const isShifted = this.#server.isMariaDb && event.geometryTypes !== undefined;
    let isCorrected = false;
    const columns = from.columns.flatMap(({ name, type, charset }) => {
      const index = entry.columnSchemas.findIndex(({ COLUMN_NAME }) => COLUMN_NAME === name);
      const [logged, column] = [entry.columnSchemas[index], entry.columns?.[index]];
      if (!logged || !column) return [];
      if (STRING.test(logged.COLUMN_TYPE) && (DISGUISED.test(type) || (isShifted && STRING.test(type)))) {
        // The driver reads the rows that follow by these, and makes them anew for each statement.
        isCorrected = true;
        logged.COLUMN_TYPE = type;
        column.charset = charset;
      }
      return [{ name, type: logged.COLUMN_TYPE }];
    });
    if (from.key.every((part) => columns.some(({ name }) => name === part)))
      this.#mapped.set(event.tableId, { from, reader: new RowReader(columns, from.key), isCorrected });
    else this.#queue.giveUp(`is from a time when ${from.table} had another key`);
  }

  #rows(name: 'writerows' | 'updaterows' | 'deleterows', event: RowsEvent): void {
    const mapped = this.#mapped.get(event.tableId);
    if (!mapped) return;
    if (!hasAllColumns(event)) return this.#queue.giveUp('was logged without binlog_row_image=FULL');
    const { reader } = mapped;
    const { schema, table } = mapped.from;
    if (name === 'updaterows') {
      for (const { before, after } of (event as BinlogEventByName<'updaterows'>).rows) {
        const row = reader.row(after);
        this.#queue.add({
          op: 'update',
          schema,
          table,
          key: reader.key(after, row),
          row,
          oldKey: reader.key(before),
        });
      }
      return;
    }
    for (const raw of (event as BinlogEventByName<'writerows'>).rows) {
      const row = reader.row(raw);
      const key = reader.key(raw, row);
      this.#queue.add(
        name === 'writerows'
          ? { op: 'insert', schema, table, key, row }
          : { op: 'delete', schema, table, key },
      );
    }
  }
}

/** A session may log fewer, and the driver gives `null` for the others. */
function hasAllColumns(
  event: RowsEvent & { columns_present_bitmap?: Buffer; columns_present_bitmap2?: Buffer },
): boolean {
  for (const bits of [event.columns_present_bitmap, event.columns_present_bitmap2]) {
    for (let column = 0; bits && column < event.numberOfColumns; column++)
      if (!(bits.readUInt8(column >> 3) & (1 << (column & 7)))) return false;
  }
  return true;
}
