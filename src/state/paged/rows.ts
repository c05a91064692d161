import { show } from '../../common/errors.js';
import type { Key, KeyId } from '../../common/keys.js';
import type { Row } from '../backend.js';
import { Item } from './pool.js';
import type { Form } from './space.js';

/** Where one view of a table has a row. It is stored, since what it was worked out from may have changed or gone. */
export type Place = readonly [group: KeyId, order: number];

export class PagedRow<K extends Key = Key, V = unknown> extends Item implements Row<K, V> {
  declare readonly key: K;
  declare value: V;
  /** Its serial number in the table. It orders the rows, and tells this one from an earlier one of the same key. */
  declare readonly age: number;
  /** By the number of the view. */
  declare places: Place[] | undefined;

  constructor(id: KeyId, key: K, value: V, age: number, places?: Place[]) {
    super(id);
    this.key = key;
    this.value = value;
    this.age = age;
    this.places = places;
  }
}

/** A record is `[value, age, places, key]`. The key is left out if it is its own id, and the places if they are last and none. */
export function rowForm<K extends Key, V>(namespace: string): Form<PagedRow<K, V>> {
  return {
    write({ id, key, value, age, places }, codec) {
      const text = `[${codec.encode(value, describer(namespace, key))},${age}`;
      if (key === id && key !== 0 && !places) return `${text}]`;
      return `${text},${codec.encode(key === id && key !== 0 ? [places] : [places ?? null, key], String).slice(1)}`;
    },
    read: (id, [value, age, places, key = id as K]: [V, number, (Place[] | null)?, K?]) =>
      new PagedRow(id, key, value, age, places ?? undefined),
  };
}

export const describer = (namespace: string, key: Key) => (): string =>
  `The state of ${namespace} for the key ${show(key)}`;
