/** Subscribes, and keeps what arrives. */
export function observe(observable) {
  const seen = { values: [], error: undefined, completed: false };
  seen.subscription = observable.subscribe({
    next: (value) => seen.values.push(value),
    error: (error) => (seen.error = error),
    complete: () => (seen.completed = true),
  });
  return seen;
}

/** `'a@5'` is an event with the key `a` at 5 ms. */
export function at(text) {
  const [key, ts] = text.split('@');
  return { key, ts: Number(ts) };
}

/** A window result as `'a [0,10) = 2'`. */
export const describeResult = ({ key, window, value }) => `${key} [${window.start},${window.end}) = ${value}`;
