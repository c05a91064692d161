import { type Duration, toMillis } from '../../common/duration.js';
import { show, VERBOSE } from '../../common/errors.js';
import { check, checkOptions } from '../../common/options.js';
import { clock } from '../../core/rxjs/stream.js';
import { type Delivery, type SendContext, SendError } from './delivery.js';

type HeaderList = ConstructorParameters<typeof Headers>[0];

export interface PostOptions {
  /** A function is asked for each request, as for a token that expires. */
  headers?: HeaderList | (() => HeaderList);
  /** How long an answer is waited for. It doubles with each timeout in a row, up to 16 times. Default: 10 s. */
  timeout?: Duration | undefined;
}

/** What a browser lets all of a page's `keepalive` requests and beacons have under way. */
const KEEPALIVE_BYTES = 65_536;

const LONGEST_RETRY_AFTER = 3_600_000;

/** Of that, what every `post` of this page has under way. */
let keepaliveBytes = 0;

/**
 * A `send` for `deliver` that posts each batch as a JSON array. It halves a batch that is too large, and outlives the
 * page with `atUnload`. What may succeed later is retried; `onError` hears only of what the receiver refuses.
 *
 * @example
 * ```ts
 * result$.pipe(deliver({ id: 'upload', send: post('/results'), atUnload: true }));
 * ```
 */
export function post(
  url: string | URL,
  options: PostOptions = {},
): (batch: readonly Delivery<unknown>[], context: SendContext) => Promise<void> {
  check(
    (typeof url === 'string' && url !== '') || url instanceof URL,
    'post',
    'url',
    VERBOSE && 'a string or a URL',
    url,
  );
  checkOptions('post', options, ['headers', 'timeout']);
  const { headers } = options;
  const isHeaders = headers === undefined || typeof headers === 'function' || typeof headers === 'object';
  check(isHeaders, 'post', 'headers', VERBOSE && 'an object, or a function that gives one', headers);
  const timeout = toMillis('post', 'timeout', options.timeout ?? '10s', 1);
  let timeouts = 0;

  /** Resolves to why it has failed, if it has. */
  async function request(body: string, { signal, unloading }: SendContext): Promise<SendError | undefined> {
    const allHeaders = new Headers(typeof headers === 'function' ? headers() : headers);
    if (!allHeaders.has('content-type')) allHeaders.set('content-type', 'application/json');
    signal.throwIfAborted();
    const stopping = new AbortController();
    const stop = (): void => stopping.abort(signal.reason);
    signal.addEventListener('abort', stop);
    const patience = timeout * 2 ** Math.min(timeouts, 4);
    const cancelTimer = clock.sleep(patience, () => {
      timeouts++;
      stopping.abort(new Error(`no answer came in ${patience} ms`));
    });
    try {
      const response = await fetch(url, {
        method: 'POST',
        headers: allHeaders,
        body,
        keepalive: !!unloading,
        // Following one may turn the request into a GET, whose 200 would pass for a delivery.
        redirect: 'manual',
        signal: stopping.signal,
      });
      timeouts = 0;
      if (!response.ok) return refusal(response);
      response.body?.cancel().catch(() => {});
      return undefined;
    } catch (cause) {
      return new SendError(`the request to ${show(String(url))} failed: ${show(cause)}`, {
        cause,
        isTemporary: true,
      });
    } finally {
      cancelTimer();
      signal.removeEventListener('abort', stop);
    }
  }

  async function sendInOrder(batch: readonly Delivery<unknown>[], context: SendContext): Promise<void> {
    for (let from = 0, length = batch.length; from < batch.length;) {
      const part = batch.slice(from, from + length);
      const failure = await request(toJson(part), context);
      if (!failure) from += part.length;
      else if (failure.status === 413 && part.length > 1) length = Math.ceil(part.length / 2);
      else throw about(failure, batch.slice(0, from), part);
    }
  }

  async function sendNewest(batch: readonly Delivery<unknown>[], context: SendContext): Promise<void> {
    let failure: SendError | undefined;
    for (let room = KEEPALIVE_BYTES - keepaliveBytes; ;) {
      const { part, bytes } = newestWithin(batch, room);
      if (part.length === 0) throw failure ?? noRoom();
      keepaliveBytes += bytes;
      failure = await request(toJson(part), context).finally(() => (keepaliveBytes -= bytes));
      if (!failure && part.length === batch.length) return;
      if (!failure) throw about(noRoom(), part, []);
      // Where other scripts have spent the budget, the browser tells no more than that the request has failed.
      if (failure.status !== 413 && !(failure.cause instanceof TypeError)) throw about(failure, [], part);
      room = Math.min(bytes / 2, KEEPALIVE_BYTES - keepaliveBytes);
    }
  }

  return (batch, context) => (context.unloading ? sendNewest : sendInOrder)(batch, context);
}

function toJson(value: unknown): string {
  return JSON.stringify(value, (_, each: unknown) => (typeof each === 'bigint' ? `${each}` : each));
}

/** The newest results whose array fits into `room`, oldest first. One that no request could take is passed over. */
function newestWithin(batch: readonly Delivery<unknown>[], room: number) {
  const part: Delivery<unknown>[] = [];
  let bytes = 1;
  for (const delivery of batch.toReversed()) {
    const size = new TextEncoder().encode(toJson(delivery)).length + 1;
    if (size >= KEEPALIVE_BYTES) continue;
    if (bytes + size > room) break;
    bytes += size;
    part.push(delivery);
  }
  return { part: part.reverse(), bytes };
}

function refusal(response: Response): SendError {
  const { status, headers } = response;
  // A browser hides the status of a redirect.
  const answer = status < 400 ? 'with a redirect, so give post the final URL' : status;
  const retryAfter = headers.get('retry-after') ?? '';
  const wait = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - clock.now();
  return new SendError(`the receiver answered ${answer}`, {
    cause: response,
    status,
    isTemporary: status >= 500 || [408, 425, 429].includes(status),
    retryAfter: wait > 0 ? Math.min(wait, LONGEST_RETRY_AFTER) : 0,
  });
}

function noRoom(): SendError {
  return new SendError('a page that unloads may send only 64 kB', { isTemporary: true });
}

function about(
  error: SendError,
  delivered: readonly Delivery<unknown>[],
  failed: readonly Delivery<unknown>[],
) {
  error.delivered = new Set(delivered.map(({ id }) => id));
  error.failed = new Set(failed.map(({ id }) => id));
  return error;
}
