// From a file to the objects on its lines.
import { ndjsonBlob, type TidemarkError } from 'tidemark';

/** A line's values by name. A nested one has a name such as `user.id`. */
export type Row = Map<string, unknown>;

/** `problem` completes a sentence that starts "Line 7". */
export type Skip = (line: number, problem: string) => void;

const DEEPEST = 8;

export async function* rowsOf(file: File, skip: Skip): AsyncGenerator<{ line: number; row: Row }> {
  let line = 0;
  function onInvalid(text: string, { message, cause }: TidemarkError): void {
    line = Number(/, line (\d+) is not JSON/.exec(message)?.[1]);
    skip(line, `is not ${cause instanceof SyntaxError ? 'JSON' : 'UTF-8'}: ${text.slice(0, 60)}`);
  }
  // Without `bigints`, ids of 19 digits would be rounded, and so merge.
  for await (const { value, offset } of ndjsonBlob(file, { bigints: true, onInvalid })()) {
    line = Math.max(line + 1, offset.lines); // The offset counts line breaks, and the last line may have none.
    if (isObject(value)) yield { line, row: flatten(value) };
    else skip(line, `is ${show(value)}, and not a JSON object`);
  }
}

export function show(value: unknown): string {
  if (Array.isArray(value)) return 'an array';
  if (value === undefined) return 'nothing';
  return (typeof value === 'bigint' ? `${value}` : JSON.stringify(value)).slice(0, 60);
}

const isObject = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function flatten(object: object, row: Row = new Map(), prefix = '', depth = 1): Row {
  for (const [name, value] of Object.entries(object)) {
    if (!isObject(value)) row.set(prefix + name, value);
    else if (depth < DEEPEST) flatten(value, row, `${prefix}${name}.`, depth + 1);
  }
  return row;
}
