// The body of a chunk: a JSON array of [namespace, table, operation, operands]. docs/stores.md specifies it.
import { show } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Lists, TableName } from '../backend.js';
import type { HeapState } from '../heap/state.js';
import type { TrackedRow, TrackedTable } from '../heap/tracked-table.js';
import type { Codec } from './codec.js';

type Operation = 'drop' | 'delete' | 'set' | 'append' | 'patch';

type Encode = (value: unknown) => string;

/** A slot's new value, or with `true` the new items of its list. */
type Patch = [isAppended: boolean, data: unknown];

/** A chunk is closed once it has this many characters. Browsers handle values of this size best. */
export const CHUNK_SIZE = 32_000;

const ITEMS_PER_PIECE = 256;

/** So many steps of catching up take about a millisecond. */
const STEPS = 2000;

/** Joins operations into bodies, with one group for each run of one operation on one table. */
export class BodyWriter {
  /** How many operations it has been given. */
  count = 0;
  #text = '';
  #table: Pick<TrackedTable, 'namespace' | 'name'> | undefined;
  #operation: Operation | undefined;

  get size(): number {
    return this.#text.length;
  }

  /** Returns whether the body is full. */
  add(table: Pick<TrackedTable, 'namespace' | 'name'>, operation: Operation, operands: string): boolean {
    this.count++;
    if (table === this.#table && operation === this.#operation) this.#text += `,${operands}`;
    else {
      const head = JSON.stringify([table.namespace, table.name, operation]).slice(0, -1);
      this.#text += `${this.#text && ']],'}${head},[${operands}`;
      this.#table = table;
      this.#operation = operation;
    }
    return this.#text.length >= CHUNK_SIZE;
  }

  take(): string {
    const body = `[${this.#text}${this.#text && ']]'}]`;
    this.#text = '';
    this.#table = undefined;
    return body;
  }
}

/**
 * Encodes what has changed, or everything, and marks it as saved. It yields each full body, and leaves the rest in `writer`.
 * Turns may run where it yields: whatever they change is marked again, for the next pass.
 */
export function* writeChanges(
  state: HeapState,
  codec: Codec,
  writer: BodyWriter,
  everything: boolean,
): Generator<string> {
  for (const _ of catchUp(state)) yield writer.take();
  const { changedTables } = state;
  const tables = [...(everything ? state.tables() : changedTables)];
  for (const table of tables) changedTables.add(table);
  for (const [namespace, name] of state.droppedTables.splice(0)) {
    if (!everything && writer.add({ namespace, name }, 'drop', '')) yield writer.take();
  }

  for (const table of tables) {
    // It has been dropped meanwhile.
    if (!changedTables.delete(table)) continue;
    table.stored = true;
    let key: Key;
    const describe = (): string => `The state of ${table.namespace} for the key ${show(key)}`;
    const encode: Encode = (value) => codec.encode(value, describe);
    for (const rows of table.takeChanges(everything)) {
      for (key of table.deletedKeys.splice(0)) {
        if (writer.add(table, 'delete', encode(key))) yield writer.take();
      }
      for (const row of rows) {
        if (everything ? row.status === 'deleted' : row.status !== 'changed') continue;
        const saved = everything ? 0 : row.savedItems;
        key = row.key;
        row.savedItems = countItems(table.lists, row.value);
        row.status = 'saved';
        if (table.lists === true && Array.isArray(row.value))
          yield* writeList(writer, table, row, saved as number, encode);
        else if (Array.isArray(saved)) {
          if (writer.add(table, 'patch', patchOf(table, row, saved, encode))) yield writer.take();
        } else {
          const operands = `${encode(key)},${encode(row.value)}`;
          resize(table, row, operands.length + 1 - row.bytes);
          if (writer.add(table, 'set', operands)) yield writer.take();
        }
      }
    }
  }
}

/**
 * Has packed tables do the work that they have put off. Turns may add to it faster than this gets on, so it rests only
 * for as much work as there can be at the start.
 */
function* catchUp(state: HeapState): Generator<void> {
  let left = 0;
  for (const table of state.tables()) left += table.mostSteps?.() ?? 0;
  for (const table of state.tables())
    for (; table.catchUp?.(left > 0 ? STEPS : Infinity); left -= STEPS) yield;
}

/** In pieces, so that a long list does not make one long task. */
function* writeList(
  writer: BodyWriter,
  table: TrackedTable,
  row: TrackedRow,
  saved: number,
  encode: Encode,
): Generator<string> {
  const list = row.value as unknown[];
  const { length } = list;
  const keyText = encode(row.key);
  let from = saved <= length ? saved : 0;
  if (from === 0) resize(table, row, -row.bytes);
  do {
    const operands = `${keyText},${encode(list.slice(from, Math.min(from + ITEMS_PER_PIECE, length)))}`;
    resize(table, row, operands.length + 1 - (from > 0 ? keyText.length + 3 : 0));
    if (writer.add(table, from > 0 ? 'append' : 'set', operands)) yield writer.take();
  } while ((from += ITEMS_PER_PIECE) < length && row.status !== 'deleted');
}

function countItems(lists: Lists, value: unknown): TrackedRow['savedItems'] {
  if (!lists || !Array.isArray(value)) return 0;
  if (lists === true) return value.length;
  return value.map((part, slot) => (lists.includes(slot) && Array.isArray(part) ? part.length : 0));
}

/** Only the new items count as growth, or a row would seem to grow by its other slots at each checkpoint. */
function patchOf(table: TrackedTable, row: TrackedRow, savedItems: number[], encode: Encode): string {
  const patches = (row.value as unknown[]).map((part, slot) => {
    const saved = savedItems[slot];
    if (!saved) return `[false,${encode(part)}]`;
    const items = encode((part as unknown[]).slice(saved));
    resize(table, row, items.length - 2);
    return `[true,${items}]`;
  });
  return `${encode(row.key)},[${patches.join()}]`;
}

function resize(table: TrackedTable, row: TrackedRow, by: number): void {
  row.bytes += by;
  table.bytes += by;
}

/** Applies one body to state that is being restored. */
export function readChanges(state: HeapState, codec: Codec, body: string): void {
  const groups = codec.decode(body) as [string, TableName, Operation, unknown[]][];
  // A row's size only decides when to compact, so its share of the chunk is near enough.
  const pairs = groups.reduce((total, group) => total + group[3].length / 2, 1);
  const bytes = Math.ceil(body.length / pairs);

  for (const [namespace, name, operation, operands] of groups) {
    const tables = state.of(namespace);
    const table = tables.table(name);
    table.stored = operation !== 'drop';
    if (operation === 'drop') tables.drop(name);
    else if (operation === 'delete') for (const key of operands) table.unload(key as Key);
    else {
      for (let index = 0; index < operands.length; index += 2) {
        const key = operands[index] as Key;
        const value = operands[index + 1];
        if (operation === 'set') table.load(key, value, bytes);
        else {
          const row = table.row(key) as TrackedRow<Key, unknown[]>;
          if (operation === 'patch') patch(row.value, value as Patch[]);
          else {
            row.savedItems = row.value.push(...(value as unknown[]));
            resize(table, row, bytes);
          }
        }
      }
    }
  }
}

function patch(parts: unknown[], patches: Patch[]): void {
  patches.forEach(([isAppended, data], slot) => {
    if (isAppended) for (const item of data as unknown[]) (parts[slot] as unknown[]).push(item);
    else parts[slot] = data;
  });
}
