import { TidemarkError } from '../common/errors.js';
import { checkOptions } from '../common/options.js';
import { monotonicClock } from '../core/rxjs/stream.js';

/**
 * A connection that is opened when it is needed, and given up at its first failure, so that the caller decides what
 * is tried again. `connect` must end the connection when `life` is aborted, and abort that when it ends by itself.
 * Its sockets should keep no process alive: a call that is under way does.
 */
export class Link<C> {
  readonly #patience: number;
  readonly #connect: (life: AbortController) => Promise<C>;
  #present: { life: AbortController; connection: Promise<C> } | undefined;
  #calls = 0;
  #isReleased = false;

  /** A call fails once it has taken `patience` milliseconds. */
  constructor(patience: number, connect: (life: AbortController) => Promise<C>) {
    this.#patience = patience;
    this.#connect = connect;
  }

  use<R>(task: (connection: C) => Promise<R>): Promise<R> {
    if (!this.#present || this.#present.life.signal.aborted) {
      const life = new AbortController();
      this.#present = { life, connection: this.#connect(life) };
    }
    const { life, connection } = this.#present;
    this.#calls++;
    return new Promise<R>((resolve, reject: (error: unknown) => void) => {
      const fail = (error: unknown): void => {
        cancel();
        reject(error);
        life.abort();
      };
      const cancel = monotonicClock.sleep(this.#patience, () =>
        fail(new Error(`no answer in ${this.#patience} ms`)),
      );
      connection.then(task).then((result) => {
        cancel();
        resolve(result);
      }, fail);
    }).finally(() => {
      this.#calls--;
      if (this.#isReleased) this.release();
    });
  }

  /** Closes as soon as no call is under way, so that others who use it notice nothing. */
  release(): void {
    this.#isReleased = this.#calls > 0;
    if (!this.#isReleased) this.close();
  }

  close(): void {
    this.#present?.life.abort();
  }
}

/** Checks a connector's options, and gives the URL of its server. No error shows that: it may hold a password. */
export function serverUrl(
  where: string,
  options: { url: unknown },
  protocols: readonly string[],
  otherOptions: readonly string[] = [],
): URL {
  if (typeof options === 'string' || options instanceof URL)
    throw new TidemarkError(
      'INVALID_OPTION',
      `${where}: options must be an object. Pass { url }, with the URL as text.`,
    );
  checkOptions(where, options, ['url', ...otherOptions]);
  const { url } = options;
  const parsed = typeof url === 'string' && URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.hostname && protocols.includes(parsed.protocol) && isEscaped(parsed)) return parsed;
  const got = typeof url === 'string' ? 'other text. Pass a password through encodeURIComponent' : typeof url;
  const expected = `a URL such as '${protocols[0]}//user:password@host:port'`;
  throw new TidemarkError('INVALID_OPTION', `${where}: url must be ${expected}; got ${got}.`);
}

/** A bare `/`, `?` or `#` in a password makes its start the port, and leaves the rest where messages would show it. */
function isEscaped({ username, password, pathname, search, hash }: URL): boolean {
  try {
    decodeURIComponent(`${username}:${password}`);
    return /^\/?\d*$/.test(pathname) && !`${search}${hash}`.includes('@');
  } catch {
    return false;
  }
}
