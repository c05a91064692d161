import { VERBOSE } from '#verbose';

export { VERBOSE };

/** What went wrong, in a form that programs can rely on. docs/errors.md explains each code. */
export type ErrorCode =
  | 'INVALID_OPTION'
  | 'INVALID_KEY'
  | 'INVALID_TIMESTAMP'
  | 'INVALID_NUMBER'
  | 'INVALID_RESULT'
  | 'INVALID_JSON'
  | 'INVALID_CSV'
  | 'TIMESTAMP_AHEAD'
  | 'NO_TIME'
  | 'NO_JOB'
  | 'MISSING_DRIVER'
  | 'LOAD_FAILED'
  | 'MISSING_ID'
  | 'DUPLICATE_ID'
  | 'UNKNOWN_ID'
  | 'STATE_MISMATCH'
  | 'SOURCE_GAP'
  | 'SOURCE_ENDED'
  | 'SOURCE_REFUSED'
  | 'SOURCE_UNREACHABLE'
  | 'FILE_CHANGED'
  | 'UNSTORABLE'
  | 'STORE_FAILED'
  | 'STORE_LOCKED'
  | 'STORE_DAMAGED'
  | 'STORE_NEWER'
  | 'STALE_WRITER'
  | 'INBOX_SET_ASIDE'
  | 'DELIVERY_FAILED'
  | 'NOT_READY'
  | 'JOB_CLOSED'
  | 'JOB_REPLACED'
  | 'WORKER_LOST'
  | 'LIMIT_REACHED'
  | 'TIMEOUT';

/** An error raised by Tidemark. What your own callbacks throw reaches you unchanged. */
export class TidemarkError extends Error {
  override readonly name = 'TidemarkError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/**
 * Pass the message as `VERBOSE && '…'`, which a production build leaves out. There the error only gives its code,
 * `where` it arose and the offending `values`.
 */
export function errorOf(
  code: ErrorCode,
  message: string | false,
  where: string,
  ...values: unknown[]
): TidemarkError {
  return new TidemarkError(code, message || briefly(code, where, ...values));
}

/** The short form of a message. */
export function briefly(topic: string, where: string, ...values: unknown[]): string {
  return [where, topic, ...values.map((value) => show(value))].join(': ');
}

/** The code of an error of ours or of Node's. */
export function codeOf(error: unknown): unknown {
  return (error as { code?: unknown } | undefined)?.code;
}

/** Renders any value for a message, in a line or two however large or circular it is. */
export function show(value: unknown, depth = 0): string {
  if (typeof value === 'string')
    return JSON.stringify(value.length > 100 ? `${value.slice(0, 100)}…` : value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || !value || value instanceof Date || value instanceof Error)
    return String(value);
  if (depth > 1) return '…';
  const isList = Array.isArray(value);
  const entries = Object.entries(isList ? value.slice(0, 9) : value);
  const parts = entries
    .slice(0, 8)
    .map(([name, item]) => (isList ? '' : `${name}: `) + show(item, depth + 1));
  const body = parts.join(', ') + (entries.length > 8 ? ', …' : '');
  if (isList) return `[${body}]`;
  const type = VERBOSE && (Object.getPrototypeOf(value) as object | null)?.constructor?.name;
  return VERBOSE && type && type !== 'Object' ? `${type} {${body}}` : `{${body}}`;
}
