import { json } from 'node:stream/consumers';
import { Results } from './results.js';

const MAX_BYTES = 1_000_000;

function isDelivery(delivery) {
  const { key, window, value } = delivery?.value ?? {};
  return (
    Array.isArray(key) &&
    key.length === 3 &&
    [delivery.sender, ...key].every((text) => typeof text === 'string') &&
    [delivery.sequence, window?.start, window?.end, value].every(Number.isSafeInteger)
  );
}

/** An HTTP handler: POST adds a batch, GET gives the totals, and DELETE with `?visitor=` erases one. */
export function createReceiver() {
  const results = new Results();

  return async (request, response) => {
    const reply = (status, body = {}) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));

    if (request.method === 'DELETE') {
      // The id is random, and known only to the visitor's browser.
      const visitor = new URLSearchParams(request.url.split('?')[1]).get('visitor');
      if (!visitor) return reply(400, { error: 'Say whom to erase, with ?visitor=.' });
      results.erase(visitor);
      return reply(200);
    }
    if (request.method !== 'POST') return reply(200, results.totals());

    // `post` answers this by sending half as much.
    if (!(Number(request.headers['content-length']) <= MAX_BYTES))
      return reply(413, { error: `Send a Content-Length of at most ${MAX_BYTES}.` });
    const batch = await json(request).catch(() => undefined);
    if (!Array.isArray(batch) || !batch.every(isDelivery))
      return reply(400, {
        error: 'Send a JSON array of { sender, sequence, value: { key, window, value } }.',
      });
    for (const delivery of batch) results.add(delivery);
    reply(200);
  };
}
