import { TidemarkError } from '../../common/errors.js';

/** Stands in for the server outside Node, so that a page's bundler meets none of Node's modules. */
export async function serveInspector(): Promise<never> {
  throw new TidemarkError('INVALID_OPTION', 'serveInspector: it needs Node. In a page, call mountInspector.');
}
