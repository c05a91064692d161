import { briefly, show, TidemarkError, VERBOSE } from '../common/errors.js';

export const loadOnDemand = () => import('./on-demand.js').catch(loadFailure);

export function loadFailure(cause: unknown): never {
  const message = VERBOSE
    ? `A script that a job loads on first use could not be fetched: ${show(cause)}. Nothing stored is lost. ` +
      "Reload the page once it is online, and to work offline, cache all of your bundle's scripts."
    : briefly('LOAD_FAILED', 'job', cause);
  throw new TidemarkError('LOAD_FAILED', message, { cause });
}
