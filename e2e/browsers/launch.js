export const NAMES = ['chromium', 'firefox', 'webkit'];

/**
 * Starts a browser, with the same few methods for each: `version`, `newPage` and `close`. A page has `goto`,
 * `reload`, `evaluate`, and a `close` that is a user's.
 */
export async function launch(name) {
  if (!NAMES.includes(name)) throw new Error(`Name a browser: ${NAMES.join(', ')}. Got ${name}.`);
  return (await import(`./${name}.js`)).launch();
}
