import { TidemarkError } from '../../common/errors.js';
import { check, checkOptions } from '../../common/options.js';

export interface DatabaseOptions {
  /** A URL, or the driver's own connection options, as for TLS. It is never stored or shown. */
  connection: string | object;
  /** Each as `'orders'` or `'sales.orders'`, spelt as in the catalog and without quotes. Each needs a primary key. */
  tables: readonly string[];
}

/** An `@` past the host is the sign of a password with a raw `/`, `?` or `#`, which a driver would echo as a name. */
const URL_SHAPE = /^[a-z][\w+.-]*:\/\/[^/?#]*([/?#][^@]*)?$/i;

/** Unlike other checks, these never show what came, which may hold a password. */
export function checkDatabaseOptions(where: string, options: DatabaseOptions, more: string[] = []): void {
  const refuse = (problem: string): never => {
    throw new TidemarkError('INVALID_OPTION', `${where}: ${problem}`);
  };
  if (typeof options !== 'object' || !options)
    refuse('options must be an object with connection and tables.');
  checkOptions(where, options, ['connection', 'tables', ...more]);
  const { connection, tables } = options;
  const isOptions = typeof connection === 'object' && connection?.constructor === Object;
  if (!isOptions && !(typeof connection === 'string' && URL_SHAPE.test(connection))) {
    refuse(
      'connection must be a URL, as scheme://user:password@host/database with any / ? # @ or % in those parts ' +
        "percent-encoded, or a plain object of the driver's options.",
    );
  }
  const isList = Array.isArray(tables) && tables.length > 0;
  const areNames = isList && tables.every((name) => typeof name === 'string' && name !== '');
  check(areNames, where, 'tables', "a list of one or more names, as ['orders']", tables);
}
