// From a file to the objects on its lines.
import { ndjsonBlob } from 'tidemark';

/** A line's values by name. A nested one has a name such as `user.id`. */
export type Row = Map<string, unknown>;

/** `problem` completes a sentence that starts "Line 7". */
export type Skip = (line: number, problem: string) => void;

const DEEPEST = 8;

export async function* rowsOf(file: File, skip: Skip): AsyncGenerator<{ line: number; row: Row }> {
  const read = ndjsonBlob(await withLastBreak(file), {
    bigints: true, // Or ids of 19 digits would be rounded, and so merge.
    onInvalid: (text, { lineNumber, cause }) =>
      skip(lineNumber, `is not ${cause instanceof SyntaxError ? 'JSON' : 'UTF-8'}: ${text.slice(0, 60)}`),
  });
  for await (const { value, offset } of read()) {
    const line = offset.lines;
    if (isObject(value)) yield { line, row: flatten(value) };
    else skip(line, `is ${show(value)}, and not a JSON object`);
  }
}

/** An offset counts line breaks, so it numbers a line only if one ends it. A gzip takes the break as another member. */
async function withLastBreak(file: File): Promise<File> {
  const text = new Blob(['\n']).stream();
  const end = /\.gz$/i.test(file.name) ? text.pipeThrough(new CompressionStream('gzip')) : text;
  return new File([file, await new Response(end).blob()], file.name);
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
