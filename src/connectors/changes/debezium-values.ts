// Debezium's JSON has no form for many types. Where a message has its schema, they are given those of the connectors.
import { type Fields, setField } from './transaction.js';

/** A schema of Kafka Connect. */
export interface Schema {
  type?: string;
  name?: string;
  field?: string;
  fields?: Schema[];
  items?: Schema;
  parameters?: { scale?: string };
}

function toBytes(base64: string): Uint8Array {
  return Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
}

/** From the digits as one big-endian, signed integer. */
function toDecimal(base64: string, scale: number): string {
  const bytes = toBytes(base64);
  const unscaled = BigInt.asIntN(
    8 * bytes.length,
    bytes.reduce((sum, byte) => (sum << 8n) | BigInt(byte), 0n),
  );
  if (scale <= 0) return String(unscaled * 10n ** BigInt(-scale));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** Rounds down, also before 1970. */
function toDate(count: number | bigint, perMillisecond: bigint): Date {
  const units = BigInt(count);
  return new Date(Number(units / perMillisecond) - (units % perMillisecond < 0n ? 1 : 0));
}

/** By the last part of the type's name, as in `io.debezium.time.MicroTimestamp`. */
const NAMED: Record<string, (value: never, schema: Schema) => unknown> = {
  Decimal: (value: string | number, { parameters }) =>
    typeof value === 'string' ? toDecimal(value, Number(parameters?.scale ?? 0)) : String(value),
  VariableScaleDecimal: ({ value, scale }: { value: string; scale: number }) => toDecimal(value, scale),
  Date: (days: number) => new Date(days * 86_400_000),
  Timestamp: (count: number) => toDate(count, 1n),
  MicroTimestamp: (count: number) => toDate(count, 1000n),
  NanoTimestamp: (count: number) => toDate(count, 1_000_000n),
  ZonedTimestamp: (text: string) => new Date(text),
  Json: (text: string) => JSON.parse(text),
};

export function convert(value: unknown, schema: Schema | undefined): unknown {
  if (value === null || value === undefined || !schema) return value;
  const named = /^(?:io\.debezium|org\.apache\.kafka\.connect)\.(?:data|time)\.(\w+)$/.exec(
    schema.name ?? '',
  )?.[1];
  if (named && Object.hasOwn(NAMED, named)) return NAMED[named]?.(value as never, schema);
  switch (schema.type) {
    case 'int64':
      return BigInt(value as number);
    case 'bytes':
      return toBytes(value as string);
    case 'array':
      return (value as unknown[]).map((item) => convert(item, schema.items));
    case 'struct': {
      const row = { ...(value as Fields) };
      for (const part of schema.fields ?? [])
        if (part.field && Object.hasOwn(row, part.field))
          setField(row, part.field, convert(row[part.field], part));
      return row;
    }
    default:
      return value;
  }
}
