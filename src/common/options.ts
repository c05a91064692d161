import { errorOf, show, VERBOSE } from './errors.js';

/** Throws unless `ok`. The message reads "where: name must be expected; got value." `expected` may be `VERBOSE && '…'`. */
export function check(
  ok: boolean,
  where: string,
  name: string,
  expected: string | false,
  value: unknown,
): asserts ok {
  if (ok) return;
  const message = VERBOSE && `${where}: ${name} must be ${expected}; got ${show(value)}.`;
  throw errorOf('INVALID_OPTION', message, `${where}: ${name}`, value);
}

/** Refuses a misspelt option, which would otherwise give wrong numbers silently. */
export function checkOptions(where: string, options: unknown, known: readonly string[]): void {
  check(typeof options === 'object' && options !== null, where, 'options', VERBOSE && 'an object', options);
  for (const name of Object.keys(options)) checkChoice(where, 'each option', name, known);
}

export function checkFunction(where: string, name: string, value: unknown): void {
  check(typeof value === 'function', where, name, VERBOSE && 'a function', value);
}

/** For checking an object that the user may have made. */
export function hasMethods(value: unknown, ...names: string[]): boolean {
  return names.every((name) => typeof (value as Record<string, unknown> | undefined)?.[name] === 'function');
}

/** Checks that each of these options is a function, if it is given. */
export function checkCallbacks(where: string, callbacks: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(callbacks))
    if (value !== undefined) checkFunction(where, name, value);
}

/** Checks that an option is one of `choices`, if it is given. */
export function checkChoice(where: string, name: string, value: unknown, choices: readonly unknown[]): void {
  const expected = VERBOSE && `one of ${choices.map((choice) => show(choice)).join(', ')}`;
  check(value === undefined || choices.includes(value), where, name, expected, value);
}

export function checkCount(where: string, name: string, value: number): void {
  check(Number.isSafeInteger(value) && value > 0, where, name, VERBOSE && 'a whole number, 1 or more', value);
}

export function checkName(where: string, name: string, value: unknown): void {
  check(
    typeof value === 'string' && value !== '',
    where,
    name,
    VERBOSE && 'a string that is not empty',
    value,
  );
}
