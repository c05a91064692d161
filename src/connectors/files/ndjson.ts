import { show, TidemarkError } from '../../common/errors.js';
import { type Format, type ReadOptions, reject, textOf } from './lines.js';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][-+.\deE]*/g;

/** One JSON value a line, in UTF-8. */
export function ndjson<T>(label: string, options: ReadOptions): Format<T> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  const parse: (text: string) => unknown = options.bigints ? parseExactly : JSON.parse;
  return {
    endOfLine: (bytes, from) => bytes.indexOf(10, from) + 1,
    *read(lines) {
      for (const { bytes, number, offset } of lines) {
        let value;
        try {
          const text = decoder.decode(bytes).trim();
          if (!text) continue;
          value = parse(text) as T;
        } catch (cause) {
          const text = textOf(bytes);
          const cure = 'The file must have one JSON value a line. To skip such lines, pass onInvalid.';
          const message = `${label}, line ${number} is not JSON in UTF-8: ${show(text)}. ${cure}`;
          reject(text, new TidemarkError('INVALID_JSON', message, { cause }), options);
          continue;
        }
        yield { value, offset };
      }
    },
  };
}

/** Not every platform shows a reviver the digits, so the text is parsed once more with the large numbers in quotes. */
function parseExactly(text: string): unknown {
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
