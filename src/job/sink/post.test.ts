import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Subject } from 'rxjs';
import { createJob, deliver, memoryStore, post } from 'tidemark';
import { describe, expect, it, onTestFinished, vi } from 'vitest';

/** A real receiver. `answer` gives a status, with headers or without, or nothing to leave the request hanging. */
async function receiver(answer = () => 204, port = 0) {
  const requests = [];
  const accepted = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const seen = {
      headers: request.headers,
      bytes: Buffer.byteLength(body),
      batch: JSON.parse(body),
      at: Date.now(),
    };
    const [status, headers] = [answer(seen, requests.push(seen))].flat();
    if (status < 300) accepted.push(...seen.batch.map(({ value }) => value));
    if (status) response.writeHead(status, headers).end();
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}/`, requests, accepted, close };
}

function posting(send, values, onError) {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const job = createJob('test', { store: memoryStore() });
  const event$ = new Subject();
  job
    .source('events', event$)
    .pipe(deliver({ id: 'out', send, onError }))
    .subscribe();
  for (const value of values) event$.next(value);
  onTestFinished(() => job.close());
  return job;
}

const kilobytes = (length) => Array.from({ length }, (_, index) => `${index}`.padStart(1000, 'x'));

it('posts a JSON array, with the headers of the moment and bigints as strings', async () => {
  const { url, requests } = await receiver();
  await posting(post(new URL(url), { headers: () => ({ authorization: 'Bearer 1' }) }), [
    { n: 2n ** 63n },
  ]).drain();
  expect(requests).toMatchObject([
    {
      headers: { authorization: 'Bearer 1', 'content-type': 'application/json' },
      batch: [
        {
          id: expect.any(String),
          value: { n: '9223372036854775808' },
          sender: expect.any(String),
          sequence: expect.any(Number),
        },
      ],
    },
  ]);
});

it('gets 600 results of 1 kB, in order, to a receiver that takes 100 kB', async () => {
  const { url, accepted } = await receiver(({ bytes }) => (bytes > 100_000 ? 413 : 204));
  await posting(post(url), kilobytes(600)).drain();
  expect(accepted).toEqual(kilobytes(600));
});

describe('what can never succeed', () => {
  it('goes to onError alone, if it is one result that is too large', async () => {
    const { url, accepted } = await receiver(({ bytes }) => (bytes > 1000 ? 413 : 204));
    const onError = vi.fn(() => 'drop');
    await posting(post(url), ['a', 'b', 'x'.repeat(1000), 'c', 'd'], onError).drain();
    expect(accepted).toEqual(['a', 'b', 'c', 'd']);
    expect(onError.mock.calls).toMatchObject([[{ status: 413 }, [{ value: 'x'.repeat(1000) }], 1]]);
  });

  it.each([400, 401, 302])('is kept after a %i, unless onError drops it', async (status) => {
    const { url, accepted } = await receiver((_, count) =>
      count < 2 ? [status, { location: '/login' }] : 204,
    );
    const onError = vi.fn();
    await posting(post(url), ['a', 'b'], onError).drain();
    expect(accepted).toEqual(['a', 'b']);
    expect(onError.mock.calls).toMatchObject([[{ status, cause: expect.any(Response) }, { length: 2 }, 1]]);
  });
});

describe('what may succeed later is retried, and not offered to onError', () => {
  const drop = () => 'drop';

  it.each([503, 429, undefined])('after the answer %s', async (status) => {
    const { url, accepted } = await receiver((_, count) => (count < 2 ? status : 204));
    await posting(post(url, { timeout: 500 }), ['a'], drop).drain();
    expect(accepted.at(-1)).toBe('a');
  });

  it('while nothing listens, which shows on the status', async () => {
    const { url, close } = await receiver();
    close();
    const job = posting(post(url), ['a'], drop);
    const drained = job.drain();
    await vi.waitFor(() => expect(job.status.errors).toMatchObject([{ code: 'DELIVERY_FAILED' }]));
    const { accepted } = await receiver(undefined, Number(new URL(url).port));
    await drained;
    expect([accepted, job.status.errors]).toEqual([['a'], []]);
  });

  it.each([
    ['seconds', () => '1'],
    ['a date', () => new Date(Date.now() + 2000).toUTCString()],
  ])('no sooner than Retry-After says, in %s', async (_, header) => {
    const { url, requests } = await receiver((__, count) =>
      count < 2 ? [429, { 'retry-after': header() }] : 204,
    );
    await posting(post(url), ['a']).drain();
    expect(requests[1].at - requests[0].at).toBeGreaterThan(950);
  });
});

it('shares 64 kB among the requests of a page that unloads, and has them again once they are answered', async () => {
  const { url, requests } = await receiver();
  const batch = [...kilobytes(40), 'x'.repeat(70_000)].map((value, id) => ({ id, value }));
  const send = () => post(url)(batch, { signal: new AbortController().signal, unloading: true });
  await Promise.allSettled([send(), send(), send()]);
  await Promise.allSettled([send()]);
  const ranges = requests.map((request) => [request.batch[0].id, request.batch.at(-1).id]);
  expect(ranges.toSorted((a, b) => a[0] - b[0])).toEqual([
    [0, 39],
    [0, 39],
    [16, 39],
  ]);
});

it.each([[''], [undefined], ['/', { header: {} }], ['/', { headers: 'a' }], ['/', { timeout: 0 }]])(
  'throws at once for the arguments %j, %j',
  (...args) => expect(() => post(...args)).toThrow(expect.objectContaining({ code: 'INVALID_OPTION' })),
);
