// Whole numbers beyond 2^53, which `JSON.parse` rounds.

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][-+.\deE]*/g;

/** Not every platform shows a reviver the digits, so the text is parsed once more with the large numbers in quotes. */
export function parseExactly(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!/\d{16}/.test(text)) return value;
  const quoted = text.replace(STRING_OR_NUMBER, (token) => (isLarge(token) ? `"${token}"` : token));
  return quoted === text ? value : withBigints(value, JSON.parse(quoted));
}

/** Whether it is a whole number that a `number` may not hold. */
export const isLarge = (text: string): boolean =>
  /^[-+]?\d{16,}(\.0+)?$/.test(text) && !Number.isSafeInteger(Number(text));

export const toBigint = (text: string): bigint => BigInt(text.replace(/\.0+$/, ''));

function withBigints(value: unknown, quoted: unknown): unknown {
  if (typeof value === 'number' && typeof quoted === 'string') return toBigint(quoted);
  if (typeof value !== 'object' || !value) return value;
  const [parts, quotedParts] = [value, quoted] as [Record<string, unknown>, Record<string, unknown>];
  for (const name of Object.keys(parts)) parts[name] = withBigints(parts[name], quotedParts[name]);
  return parts;
}
