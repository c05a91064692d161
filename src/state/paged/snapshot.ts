// The lines of a snapshot, written from any state and read into any, with only one of them in memory at a time.
import { TidemarkError } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import { Slices } from '../../common/slices.js';
import type { State, Table, TableName } from '../backend.js';
import { CHUNK_SIZE } from '../checkpoint/changes.js';
import { type Chunk, seal, unseal } from '../checkpoint/chunk.js';
import type { Codec } from '../checkpoint/codec.js';
import { describer } from './rows.js';

type Group = [namespace: string, table: TableName, operation: string, operands: unknown[]];

export function* writeSnapshot(state: State, codec: Codec): Generator<string> {
  let chunk: Chunk | undefined;
  for (const body of bodiesOf(state, codec)) yield (chunk = seal(body, false, chunk?.checksum)).text;
  yield seal('[]', true, chunk?.checksum).text;
}

function* bodiesOf(state: State, codec: Codec): Generator<string> {
  for (const namespace of state.namespaces()) {
    for (const table of state.of(namespace).all()) {
      const head = JSON.stringify([namespace, table.name, 'set']).slice(0, -1);
      let operands = '';
      for (const { key, value } of table.rows()) {
        const describe = describer(namespace, key);
        operands += `${operands && ','}${codec.encode(key, describe)},${codec.encode(value, describe)}`;
        if (operands.length < CHUNK_SIZE) continue;
        yield `[${head},[${operands}]]]`;
        operands = '';
      }
      if (operands) yield `[${head},[${operands}]]]`;
    }
  }
}

/** It also takes a whole log, with the deltas after its base. If it rejects, the state is half filled. */
export async function readSnapshot(
  state: State,
  codec: Codec,
  where: string,
  lines: AsyncIterable<string>,
): Promise<void> {
  const slices = new Slices(8);
  let chunk: Chunk | undefined;
  for await (const line of lines) {
    if (!(chunk = unseal(where, line, chunk?.checksum))) break;
    for (const group of codec.decode(chunk.body) as Group[]) apply(state, group);
    if (slices.isOver()) await slices.rest();
  }
  if (!chunk?.isLast) throw new TidemarkError('STORE_DAMAGED', `${where} is cut short, or fails a checksum.`);
}

function apply(state: State, [namespace, name, operation, operands]: Group): void {
  const tables = state.of(namespace);
  if (operation === 'drop') return tables.drop(name);
  const table = tables.table(name);
  if (operation === 'delete') return operands.forEach((key) => table.delete(key as Key));
  for (let at = 0; at < operands.length; at += 2) {
    const [key, value] = [operands[at] as Key, operands[at + 1]];
    table.set(key, operation === 'set' ? value : extended(table, key, operation, value));
  }
}

function extended(table: Table, key: Key, operation: string, change: unknown): unknown[] {
  const list = table.get(key) as unknown[];
  if (operation === 'append') return append(list, change);
  return (change as [isAppended: boolean, data: unknown][]).map(([isAppended, data], slot) =>
    isAppended ? append(list[slot] as unknown[], data) : data,
  );
}

function append(list: unknown[], items: unknown): unknown[] {
  for (const item of items as unknown[]) list.push(item);
  return list;
}
