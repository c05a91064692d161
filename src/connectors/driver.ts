import { codeOf, TidemarkError } from '../common/errors.js';

/**
 * Loads a connector's optional peer when it is first needed, so that the entry point can be imported without it.
 * `packages` are all that the connector needs, as `npm install` takes them.
 *
 * @example
 * ```ts
 * const { createClient } = await loadDriver('redisStore', 'redis', () => import('redis'));
 * ```
 */
export async function loadDriver<T>(where: string, packages: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (cause) {
    // The second is CommonJS's: a driver that lacks a peer of its own, or a bundle.
    if (codeOf(cause) !== 'ERR_MODULE_NOT_FOUND' && codeOf(cause) !== 'MODULE_NOT_FOUND') throw cause;
    const problem = `its driver is not installed. Run: npm install ${packages}`;
    throw new TidemarkError('MISSING_DRIVER', `${where}: ${problem}`, { cause });
  }
}
