import { igniteBuckets } from 'tidemark/ignite';
import { redisBuckets, redisStore } from 'tidemark/redis';
import { expect, it, vi } from 'vitest';
import { Link } from './link.js';

it('keeps a connection until a call fails or gets no answer, or it ends by itself', async () => {
  vi.useFakeTimers();
  const lives = [];
  const link = new Link(1000, async (life) => lives.push(life));
  const connection = () => link.use(async (number) => number);
  expect([await connection(), await connection()]).toEqual([1, 1]);

  await expect(link.use(() => Promise.reject(new Error('lost')))).rejects.toThrow('lost');
  expect(await connection()).toBe(2);
  const silence = link.use(() => new Promise(() => {})).catch((error) => error.message);
  await vi.advanceTimersByTimeAsync(1000);
  expect([await silence, await connection()]).toEqual(['no answer in 1000 ms', 3]);
  lives[2].abort();
  expect(await connection()).toBe(4);

  link.close();
  expect([lives.every(({ signal }) => signal.aborted), vi.getTimerCount()]).toEqual([true, 0]);
});

it('lets go of a connection only once its calls are over', async () => {
  const lives = [];
  const link = new Link(1000, async (life) => lives.push(life));
  const call = link.use(async () => lives[0].signal.aborted);
  link.release();
  expect([await call, lives[0].signal.aborted]).toEqual([false, true]);
  expect([await link.use(async (number) => number), lives[1].signal.aborted]).toEqual([2, false]);
});

it.each([
  [redisBuckets, 'redis://127.0.0.1:6379/0'],
  [redisStore, 'redis://127.0.0.1:6379/0'],
  [igniteBuckets, 'ignite://127.0.0.1:10800'],
])('%o checks its URL when it is made, and never shows the password', (create, location) => {
  expect(create({ url: `${new URL(location).protocol}//ada:secret@127.0.0.1` }).location).toBe(location);
  for (const url of [undefined, '', 'ada:secret@127.0.0.1', 'http://ada:secret@127.0.0.1']) {
    expect(() => create({ url })).toThrow('url must be a URL such as');
    expect(() => create({ url })).not.toThrow('secret');
  }
  for (const bare of ['redis://ada:secret@127.0.0.1', new URL('redis://ada:secret@127.0.0.1')]) {
    expect(() => create(bare)).toThrow('Pass { url }');
    expect(() => create(bare)).not.toThrow('secret');
  }
  for (const password of ['12/secret', '12#secret', '12?secret', '%secret']) {
    const url = `${new URL(location).protocol}//ada:${password}@127.0.0.1`;
    expect(() => create({ url })).toThrow('encodeURIComponent');
    expect(() => create({ url })).not.toThrow('secret');
  }
});
