import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The first of these programs on PATH, if any. */
export function findOnPath(...names) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return names
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find((path) => existsSync(path));
}

/** The Chromium on PATH, or else Playwright's own. */
export const launchOptions = { executablePath: findOnPath('chromium', 'chromium-browser') };

/** How long a browser is waited for. */
export const PATIENCE_MILLIS = 60_000;

/** As `findOnPath`, for a program that must be there. */
export function requireOnPath(names, packages) {
  const path = findOnPath(...names);
  if (path) return path;
  throw new Error(`${names.join(' or ')} must be on PATH. On Debian: apt-get install ${packages}`);
}

/** Leads to the test server too, but is no secure context, and so has no Web Locks. */
export const INSECURE_HOST = 'insecure.test';

/** For a Chromium that has its back/forward cache, and finds that host. */
export const lifelikeOptions = {
  ...launchOptions,
  args: [`--host-resolver-rules=MAP ${INSECURE_HOST} 127.0.0.1`],
  ignoreDefaultArgs: ['--disable-back-forward-cache'],
};
