/**
 * For a bundler that sets no `production` condition. When esbuild minifies for browsers it replaces
 * `process.env.NODE_ENV`, and then folds all of this into `false`.
 */
export const VERBOSE: boolean = (() => {
  try {
    // oxlint-disable-next-line no-unused-expressions
    process.env.NODE_ENV;
  } catch {
    // Nothing has replaced it, and a page has no `process`.
    return true;
  }
  return process.env.NODE_ENV !== 'production';
})();
