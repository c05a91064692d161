import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { BrowserContext } from '@playwright/test';
import { show, TidemarkError } from '../common/errors.js';
import { check, checkName } from '../common/options.js';
import type { Delivery } from '../job/sink/delivery.js';

/**
 * Stands in for the receiver of a `deliver`, for every page that loads in this context from now on. Playwright's routes
 * miss what a page sends as it unloads, so its requests to `url` go to a server on loopback, until the context closes.
 * Resolves to a function that gives what has arrived, in order and each id once. `unloading` says that it first came
 * by `keepalive` or a beacon.
 *
 * @example
 * ```ts
 * const delivered = await receiveDeliveries(context, '/results');
 * await page.goto('/');
 * await page.close({ runBeforeUnload: true });
 * await expect.poll(delivered).toMatchObject([{ value: { key: '/', value: 1 }, unloading: true }]);
 * ```
 */
export async function receiveDeliveries<T = unknown>(
  context: BrowserContext,
  url: string,
): Promise<() => (Delivery<T> & { unloading: boolean })[]> {
  const where = 'receiveDeliveries';
  check(typeof context?.newPage === 'function', where, 'context', "one of Playwright's contexts", context);
  checkName(where, 'url', url);
  const received = new Map<string, Delivery<T> & { unloading: boolean }>();
  let refusal: TidemarkError | undefined;

  function take(body: string, unloading: boolean): number {
    const batch = batchIn<T>(body);
    const problem = `a request to ${url} must be a JSON array of deliveries, as post sends; got ${show(body)}.`;
    if (!batch) refusal ??= new TidemarkError('INVALID_JSON', `${where}: ${problem}`);
    for (const each of batch ?? []) if (!received.has(each.id)) received.set(each.id, { ...each, unloading });
    return batch ? 204 : 400;
  }

  const server = createServer((request, response) => {
    text(request).then(
      (body) => {
        const status = take(body, request.url === '/true');
        response.writeHead(status, { 'access-control-allow-origin': '*' }).end();
      },
      // The page has gone in the middle of it, so it has not arrived.
      () => {},
    );
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  context.once('close', () => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  await context.addInitScript(divert, [url, `http://127.0.0.1:${port}`] as [string, string]);

  return () => {
    if (refusal) throw refusal;
    return [...received.values()];
  };
}

function batchIn<T>(body: string): Delivery<T>[] | undefined {
  try {
    const batch = JSON.parse(body) as Delivery<T>[];
    return batch.every(({ id }) => typeof id === 'string') ? batch : undefined;
  } catch {
    return undefined;
  }
}

/** Runs in the page, and so can use nothing from outside itself. Headers are left out, which spares a preflight. */
function divert([url, receiver]: [string, string]): void {
  const pathOf = (address: string | URL): string | undefined =>
    URL.canParse(address, document.baseURI)
      ? new URL(address, document.baseURI).href.split('?')[0]
      : undefined;
  const isOurs = (address: string | URL): boolean => !!pathOf(url) && pathOf(address) === pathOf(url);
  const [send, sendBeacon] = [fetch, navigator.sendBeacon.bind(navigator)];

  globalThis.fetch = (input, init) => {
    if (!isOurs(input instanceof Request ? input.url : input)) return send(input, init);
    const request = new Request(input instanceof Request ? input.clone() : input, init);
    const { method, keepalive, signal } = request;
    if (method === 'GET' || method === 'HEAD' || method === 'DELETE') return send(input, init);
    const post = (body: BodyInit): Promise<Response> =>
      send(`${receiver}/${keepalive}`, {
        method: 'POST',
        body: new Blob([body as BlobPart]),
        keepalive,
        signal,
      });
    return init?.body ? post(init.body) : request.text().then(post);
  };
  navigator.sendBeacon = (address, body) =>
    isOurs(address)
      ? sendBeacon(`${receiver}/true`, new Blob([body as BlobPart]))
      : sendBeacon(address, body);
}
