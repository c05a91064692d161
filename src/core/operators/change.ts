/** One row of a live table being inserted, updated or deleted. `undefined` stands for no row; `null` is a row. */
export interface Change<K, V> {
  key: K;
  before: V | undefined;
  after: V | undefined;
}
