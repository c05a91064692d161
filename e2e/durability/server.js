// Serves the test apps, bundled from the built package, with a receiver and a feed for them to talk to.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { basename } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const scripts = new Map();

async function bundle(name) {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL(`app/${name}`, import.meta.url))],
    bundle: true,
    write: false,
    // The project's tsconfig would lead 'tidemark' to the sources.
    tsconfigRaw: {},
  });
  return outputFiles[0].text;
}

/** `/main` is a page that runs app/main.js, and `?policy=` its Content-Security-Policy. `/` is an empty page. */
export async function serve() {
  const readers = new Map();
  const held = new Set();
  const senders = new WeakMap();
  const site = {
    /** What `/data` answers. */
    data: '',
    /** Every result that has been posted to `/results`, repeats too. */
    received: [],
    /** Those of them that the tab of that name has posted. */
    receivedFrom: (tab) => site.received.filter((delivery) => senders.get(delivery) === tab),
    /** What `/results` does once it has noted a batch: 'accept', 'refuse' or 'hang'. */
    receiver: 'accept',
    /** What the app's pages have thrown, or left unhandled. */
    errors: [],
    published: 0,
    /** The names of the tabs that are connected to `/feed`. */
    readers: () => [...readers.values()],
    /** Sends the next numbers to them. */
    publish(count) {
      for (const reader of readers.keys()) sendNumbers(reader, site.published, site.published + count);
      site.published += count;
    },
    /** How many requests to `/hold` wait for `release`. */
    held: () => held.size,
    release() {
      for (const response of held) response.end();
    },
    url: (options = {}) => `${site.origin}/main?options=${encodeURIComponent(JSON.stringify(options))}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };

  const routes = {
    '/data': (response) => response.end(site.data),
    async '/errors'(response, _, request) {
      site.errors.push(await text(request));
      response.end();
    },
    '/favicon.ico': (response) => response.writeHead(204).end(),
    '/hold'(response) {
      held.add(response.on('close', () => held.delete(response)));
    },
    async '/results'(response, query, request) {
      const batch = await json(request);
      for (const delivery of batch) senders.set(delivery, query.get('tab'));
      site.received.push(...batch);
      if (site.receiver !== 'hang') response.writeHead(site.receiver === 'accept' ? 204 : 503).end();
    },
    '/feed'(response, query) {
      response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' });
      response.on('close', () => readers.delete(response)).flushHeaders();
      readers.set(response, query.get('tab'));
      if (query.has('from')) sendNumbers(response, Number(query.get('from')), site.published);
    },
  };

  async function respond(request, response) {
    const { pathname, searchParams } = new URL(request.url, site.origin);
    const name = basename(pathname);
    if (routes[pathname]) return routes[pathname](response, searchParams, request);
    if (searchParams.has('policy')) response.setHeader('content-security-policy', searchParams.get('policy'));
    if (name.endsWith('.js')) {
      if (!scripts.has(name)) scripts.set(name, await bundle(name));
      return response.setHeader('content-type', 'text/javascript; charset=utf-8').end(scripts.get(name));
    }
    const script = name && `<script src="/${name}.js"></script>`;
    response.setHeader('content-type', 'text/html').end(`<!doctype html><body>${script}</body>`);
  }

  const server = createServer((request, response) => {
    respond(request, response).catch((error) => response.writeHead(500).end(String(error)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  site.origin = `http://127.0.0.1:${server.address().port}`;
  return site;
}

function sendNumbers(response, from, to) {
  for (let number = from; number < to; number++) response.write(`data: ${number}\n\n`);
}
