import { show } from '../../common/errors.js';
import { parseExactly } from '../exact-json.js';
import { type Format, lineError, type ReadOptions, reject, textOf } from './lines.js';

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
          const problem = `is not JSON in UTF-8: ${show(text)}. ${cure}`;
          reject(text, lineError('INVALID_JSON', label, number, problem, cause), options);
          continue;
        }
        yield { value, offset };
      }
    },
  };
}
