// A structured clone of an error loses its class and its `code`, and throws for many a cause.
import { type ErrorCode, show, TidemarkError } from '../common/errors.js';

interface Fields {
  name: string;
  message: string;
  stack: string | undefined;
  code: unknown;
}

/** Whatever has been thrown, in a form that can be posted. */
export type Thrown = { value: unknown } | { fields: Fields; cause: Thrown | undefined };

/** Also ends a circle of causes. */
const MOST_CAUSES = 8;

export function pack(error: unknown, causes = MOST_CAUSES): Thrown {
  if (!(error instanceof Error)) return { value: cloneable(error) };
  const { name, message, stack, code, cause } = error as Error & { code?: unknown };
  return {
    fields: { name, message, stack, code: cloneable(code) },
    cause: cause !== undefined && causes > 0 ? pack(cause, causes - 1) : undefined,
  };
}

export function unpack(thrown: Thrown): unknown {
  if ('value' in thrown) return thrown.value;
  const { name, message, stack, code } = thrown.fields;
  const options = thrown.cause && { cause: unpack(thrown.cause) };
  const error =
    name === 'TidemarkError'
      ? new TidemarkError(code as ErrorCode, message, options)
      : Error(message, options);
  return Object.assign(error, { name, stack }, code !== undefined && { code });
}

function cloneable(value: unknown): unknown {
  try {
    return structuredClone(value);
  } catch {
    return show(value);
  }
}
