// An iframe, a `vm` context and a Jest test each have a `Date`, a `Map` and a `Set` of their own, which fail `instanceof`.

/** The built-in class that a value is of or extends, as `'Set'`, from whichever realm. */
export const builtInOf = (value: unknown): string => ({}).toString.call(value).slice(8, -1);

export const isDate = (value: unknown): value is Date => builtInOf(value) === 'Date';

export const isMapOrSet = (value: unknown): value is Map<unknown, unknown> | Set<unknown> =>
  /^(Map|Set)$/.test(builtInOf(value));
