import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { codeOf, show, TidemarkError } from '../../common/errors.js';
import { check, checkOptions } from '../../common/options.js';
import type { Job } from '../../job/job.js';
import { jobFeed } from './job-feed.js';
import type { Feed } from './panel/feed.js';

export interface InspectorServer {
  /** Open it in a browser, or pass it to `mountInspector`. */
  readonly url: string;
  close(): Promise<void>;
}

/** A site can point a name of its own at 127.0.0.1, but cannot make the browser send one of these. */
const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Tidemark inspector</title>
<link rel="icon" href="data:,">
<script type="module" src="page.js"></script>
<main>Loading. If this stays, Tidemark has been bundled into the server, and cannot find its panel's scripts.</main>
</html>`;

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'self'; img-src data:; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
};

type Reply = [status: number, type: string, body: string];

/**
 * Serves the inspector's panel for a job of this Node process: read-only, and on loopback alone. It does not keep the
 * process alive. Without a `port` it takes a free one.
 *
 * @example
 * ```ts
 * console.log((await serveInspector(job)).url);
 * ```
 */
export async function serveInspector(
  job: Job,
  options: { port?: number | undefined } = {},
): Promise<InspectorServer> {
  const where = 'serveInspector';
  checkOptions(where, options, ['port']);
  const { port = 0 } = options;
  check(
    Number.isInteger(port) && port >= 0 && port < 65_536,
    where,
    'port',
    'a whole number up to 65535',
    port,
  );
  const feed = jobFeed(where, job);
  const server = createServer((request, response) => {
    const { host = '', origin } = request.headers;
    const isLocal = LOOPBACK.test(host) && (!origin || LOOPBACK.test(origin.replace(/^https?:\/\//, '')));
    const refusal: Reply = [403, 'text/plain', 'The inspector answers only localhost, and pages from there.'];
    void Promise.resolve(isLocal ? replyTo(request, feed).catch(failure) : refusal).then(
      ([status, type, body]) => {
        const sharing = isLocal && origin && { 'access-control-allow-origin': origin };
        response.writeHead(status, {
          ...HEADERS,
          ...sharing,
          allow: 'GET, HEAD',
          'content-type': `${type}; charset=utf-8`,
        });
        response.end(body);
      },
    );
  });
  server.on('connection', (socket) => socket.unref()).unref();
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: unknown) => {
    const problem = `could not listen on port ${port}: ${show(cause)}. Give another, or none for a free one.`;
    throw new TidemarkError('INVALID_OPTION', `${where}: ${problem}`, { cause });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

async function replyTo({ method, url = '' }: IncomingMessage, feed: Feed): Promise<Reply> {
  if (method !== 'GET' && method !== 'HEAD') return [405, 'text/plain', 'The inspector only reads.'];
  const { pathname, searchParams } = new URL(url, 'http://localhost');
  const json = (value: unknown): Reply => [200, 'application/json', JSON.stringify(value)];
  if (pathname === '/') return [200, 'text/html', PAGE];
  if (pathname === '/sample') return json(await feed.sample());
  if (pathname === '/key')
    return json(await feed.lookUp(searchParams.get('id') ?? '', searchParams.get('key') ?? ''));
  // The panel's modules import only each other, and so run in a browser as they are.
  const script = /^\/[a-z-]+\.js$/.test(pathname)
    ? await readFile(new URL(`panel${pathname}`, import.meta.url), 'utf8').catch(() => undefined)
    : undefined;
  return script === undefined ? [404, 'text/plain', 'Not found.'] : [200, 'text/javascript', script];
}

function failure(error: unknown): Reply {
  const status = codeOf(error) === 'UNKNOWN_ID' ? 404 : codeOf(error) === 'INVALID_OPTION' ? 400 : 500;
  return [status, 'text/plain', error instanceof Error ? error.message : show(error)];
}
