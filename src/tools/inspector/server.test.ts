import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { Subject } from 'rxjs';
import { aggregate, count, keyBy } from 'tidemark';
import { mountInspector, serveInspector } from 'tidemark/inspector';
import { expect, it, onTestFinished } from 'vitest';
import { newJob } from '../../../test/support/jobs.js';

async function served(...keys) {
  const job = newJob();
  const event$ = new Subject();
  const server = await serveInspector(job);
  onTestFinished(() => Promise.all([server.close(), job.close()]));
  if (keys.length > 0)
    job
      .source('events', event$)
      .pipe(
        keyBy((key) => key),
        aggregate(count(), { id: 'totals' }),
      )
      .subscribe();
  for (const key of keys) event$.next(key);
  async function get(path, options) {
    const [response] = await once(request(server.url, { path, ...options }).end(), 'response');
    const sharedWith = response.headers['access-control-allow-origin'];
    return { status: response.statusCode, sharedWith, body: await text(response) };
  }
  return { job, server, get };
}

it('answers only reads, for its own host and local pages', async () => {
  const { job, server, get } = await served();
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  const statusOf = async (path, options) => (await get(path, options)).status;
  for (const host of ['shop.test', 'localhost.shop.test:80', '127.0.0.1.shop.test'])
    expect(await statusOf('/sample', { headers: { host } })).toBe(403);
  for (const origin of ['https://shop.test', 'null', 'http://localhost.shop.test'])
    expect(await get('/sample', { headers: { origin } })).toMatchObject({
      status: 403,
      sharedWith: undefined,
    });
  const origin = 'http://localhost:5173';
  expect(await get('/sample', { headers: { origin, host: 'localhost:9' } })).toMatchObject({
    status: 200,
    sharedWith: origin,
  });
  expect(await statusOf('/sample', { method: 'POST' })).toBe(405);
  for (const path of ['/../server.js', '/..%2fserver.js', '/absent.js'])
    expect(await statusOf(path)).toBe(404);
  expect([(await get('/key?id=totals')).body, job.status.phase]).toEqual([
    'The job has not started.',
    'idle',
  ]);
});

it('finds the key that was meant, whatever its type', async () => {
  const big = 12345678901234567890n;
  const { get } = await served(7, '7', '7', '8', big, ['eu', 1], '{a', 'true');
  const valueOf = async (key) =>
    JSON.parse((await get(`/key?id=totals&key=${encodeURIComponent(key)}`)).body).value;
  const typed = ['7', '"7"', '8', String(big), '["eu", 1]', '{a', 'true', '9'];
  expect(await Promise.all(typed.map(valueOf))).toEqual(['1', '2', '1', '1', '1', '1', '1', undefined]);
  expect(await get('/key?id=other')).toMatchObject({
    status: 404,
    body: expect.stringContaining('Give one of "totals"'),
  });
});

it('refuses a port that is taken, and a panel where there is no page', async () => {
  const { job, server } = await served();
  await expect(serveInspector(job, { port: Number(new URL(server.url).port) })).rejects.toThrow(
    'could not listen',
  );
  await expect(serveInspector(job, { host: '0.0.0.0' })).rejects.toMatchObject({ code: 'INVALID_OPTION' });
  expect(() => mountInspector(job)).toThrow('call serveInspector');
});
