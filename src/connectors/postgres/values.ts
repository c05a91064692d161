// The snapshot and the log both give values as text, and both go through these parsers.
import { parseTime } from '../changes/times.js';
import { type Fields, setField } from '../changes/transaction.js';

export type Parse = (text: string) => unknown;

/** Fixes how the server spells values, whatever its own or the user's defaults are. */
export const TEXT_FORMAT = `SET DateStyle = ISO; SET TimeZone = UTC; SET IntervalStyle = postgres;
  SET extra_float_digits = 3; SET bytea_output = hex`;

/** The types that are made of another: domains and arrays. */
export const DERIVED_TYPES = `SELECT oid, typbasetype AS base, typelem AS item FROM pg_type
  WHERE typtype = 'd' OR typinput = 'array_in'::regproc AND typdelim = ','`;

export interface DerivedType {
  oid: number;
  base: number;
  item: number;
}

export const asText: Parse = (text) => text;

/** By the oid in `pg_type`. All other types stay text. */
const BUILT_IN: Record<number, Parse> = {
  16: (text) => text === 't', // boolean
  17: (text) => new Uint8Array(Buffer.from(text.slice(2), 'hex')), // bytea
  20: BigInt, // bigint
  21: Number, // smallint
  23: Number, // integer
  26: Number, // oid
  114: JSON.parse, // json
  700: Number, // real
  701: Number, // double precision
  1082: parseTime, // date
  1114: parseTime, // timestamp
  1184: parseTime, // timestamptz
  3802: JSON.parse, // jsonb
};

/** Gives the parser of each type. `splitArray` is the driver's parser of `text[]`. */
export function parsers(derived: DerivedType[], splitArray: Parse): (oid: number) => Parse {
  const types = new Map(derived.map((type) => [type.oid, type]));
  return function parserOf(oid): Parse {
    const type = types.get(oid);
    if (!type) return BUILT_IN[oid] ?? asText;
    if (type.base) return parserOf(type.base);
    const parseItem = parserOf(type.item);
    const convert = (item: unknown): unknown =>
      Array.isArray(item) ? item.map(convert) : item === null ? null : parseItem(item as string);
    return (text) => convert(splitArray(text));
  };
}

export interface Column {
  name: string;
  parse: Parse;
}

/** A row's values in the order of its columns. */
export type Texts = (string | null | undefined)[];

export function parseRow(columns: readonly Column[], texts: Texts): Fields {
  const row: Fields = {};
  let index = 0;
  for (const { name, parse } of columns) {
    const text = texts[index++];
    setField(row, name, typeof text === 'string' ? parse(text) : text);
  }
  return row;
}
