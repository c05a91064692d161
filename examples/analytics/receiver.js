import { json } from 'node:stream/consumers';

const MAX_BYTES = 1_000_000;

const isResult = (result) =>
  typeof result?.id === 'string' &&
  typeof result.value?.action === 'string' &&
  Number.isSafeInteger(result.value.count);

/**
 * An HTTP handler: POST adds a batch of results, and GET gives the total of each action. It keeps them in memory.
 * In a database, make the id a unique column and ignore conflicts on it.
 */
export function createReceiver() {
  const seen = new Set();
  const totals = new Map();

  return async (request, response) => {
    const reply = (status, body) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));

    if (request.method !== 'POST') return reply(200, Object.fromEntries(totals));
    if (!(Number(request.headers['content-length']) <= MAX_BYTES))
      return reply(413, { error: `Send a Content-Length of at most ${MAX_BYTES}.` });
    const batch = await json(request).catch(() => undefined);
    if (!Array.isArray(batch) || !batch.every(isResult))
      return reply(400, { error: 'Send a JSON array of { id, value: { action, count } }.' });

    for (const { id, value } of batch) {
      // A result comes again, with the same id, if our answer did not reach the page.
      if (seen.has(id)) continue;
      seen.add(id);
      totals.set(value.action, (totals.get(value.action) ?? 0) + value.count);
    }
    reply(200, {});
  };
}
