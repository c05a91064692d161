import Ignite from 'apache-ignite-client';
import { igniteBuckets } from 'tidemark/ignite';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { startServer } from './server.js';
import { testBuckets } from './shared-counters.js';

let server;
beforeAll(async () => void (server = await startServer('ignite', { persistence: true })));
afterAll(() => server?.stop());

async function withClient(task) {
  const client = new Ignite();
  await client.connect(new Ignite.IgniteClientConfiguration(new URL(server.url).host));
  return task(client).finally(() => client.disconnect());
}

const sizes = () =>
  withClient(async (client) => [
    await client.getCache('tidemark_buckets').getSize(),
    await client.getCache('tidemark_events').getSize(),
  ]);

it('leaves nothing once its buckets and ids have expired', async () => {
  const increments = [{ counter: 'n', fold: 'sum', amount: 1, start: 0, from: 0, ttl: 5000 }];
  const buckets = igniteBuckets({ url: server.url });
  // This creates the table, which may take longer than a ttl. It expires even before it is answered.
  await vi.waitFor(() =>
    buckets.add([{ key: 'first', id: 'a', increments: [{ ...increments[0], ttl: 1 }] }]),
  );
  const emptied = () => expect.poll(sizes, { interval: 500 }).toEqual([0, 0]);
  // Again, if they have expired before they could be counted.
  await vi.waitFor(async () => {
    await emptied();
    await buckets.add(['a', 'b'].map((id) => ({ key: 'key', id, increments })));
    expect(await sizes()).toEqual([1, 2]);
  });
  await emptied();
});

testBuckets({
  createBuckets: igniteBuckets,
  server: () => server,
  // The connection that asks for it may be dropped before it is answered.
  dropConnections: () =>
    withClient((client) => client.getCache('control').put('drop connections', 'now')).catch(() => {}),
  length: 150,
  numRuns: 5,
});
