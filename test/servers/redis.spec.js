import { setTimeout as sleep } from 'node:timers/promises';
import { createJob } from 'tidemark';
import { redisBuckets, redisStore } from 'tidemark/redis';
import { memoryBuckets, storeContract } from 'tidemark/testing';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { countingJob } from '../support/jobs.js';
import { redisCli, startCluster } from './redis-cluster.js';
import { startServer } from './server.js';
import { startProcess, testBuckets } from './shared-counters.js';

const eventAt = (key, start, ttl) => ({
  key,
  id: `${start}`,
  increments: [{ counter: 'n', fold: 'sum', amount: 1, start, from: start, ttl }],
});

describe.each([
  ['one Redis', () => startServer('redis')],
  ['a cluster of three', startCluster],
])('on %s', (_, start) => {
  let server;
  beforeAll(async () => void (server = await start()));
  afterAll(() => server?.stop());

  const onEach = (...command) =>
    Promise.all((server.nodes ?? [server]).map(({ url }) => redisCli(url, ...command)));
  const keysLike = async (pattern) =>
    (await onEach('keys', pattern)).filter(Boolean).flatMap((keys) => keys.split('\n'));

  describe('redisBuckets', () => {
    testBuckets({
      createBuckets: redisBuckets,
      server: () => server,
      dropConnections: () => onEach('client', 'kill', 'type', 'normal'),
      length: 3000,
      numRuns: 50,
    });

    it('spreads keys over all nodes, and leaves nothing once they have expired', async () => {
      const buckets = redisBuckets({ url: server.url });
      for (const [name, ttl] of Object.entries({ lasting: 600_000, brief: 1000 }))
        await buckets.add(Array.from({ length: 30 }, (_, key) => eventAt(`${name} ${key}`, 0, ttl)));
      expect(await onEach('keys', '*lasting*')).not.toContain('');
      await vi.waitFor(async () => expect(await keysLike('*brief*')).toEqual([]), 30_000);
    });

    it('drops the old buckets of a key that stays busy', async () => {
      const buckets = redisBuckets({ url: server.url });
      for (let start = 0; start < 40; start++)
        await Promise.all([buckets.add([eventAt('busy', start, 200)]), sleep(25)]);
      await buckets.add([eventAt('busy', 40, 60_000)]);
      const [key] = await keysLike('*"busy"}:counter*');
      expect(Number(await redisCli(server.url, '-c', 'strlen', key)) / 32).toBeLessThan(15);
    });

    it('takes more keys in a call than a script can pass on', async () => {
      const events = Array.from({ length: 9000 }, (_, id) => ({
        ...eventAt('many', 0, 60_000),
        id: `${id}`,
      }));
      const answers = await redisBuckets({ url: server.url }).add(events);
      expect(answers.map(([{ count }]) => count)).toEqual(events.map((_, index) => index + 1));
    });

    it('counts among the many buckets of a backfill, also far behind the newest', async () => {
      const starts = Array.from({ length: 2000 }, (_, at) => (at % 7 === 0 ? (at * 31) % (at + 1) : at));
      const events = starts.map((start, id) => {
        const [increment] = eventAt('backfill', start, 60_000).increments;
        return { key: 'backfill', id: `${id}`, increments: [{ ...increment, from: start - 20 }] };
      });
      const [buckets, model] = [redisBuckets({ url: server.url }), memoryBuckets()];
      for (let at = 0; at < events.length; at += 500) {
        const batch = events.slice(at, at + 500);
        expect(await buckets.add(batch)).toEqual(await model.add(batch));
      }
    });

    it('counts nothing while Redis is full', async () => {
      const buckets = redisBuckets({ url: server.url });
      const events = [eventAt('full', 0, 60_000), { ...eventAt('full', 0, 60_000), id: 'second' }];
      await onEach('config', 'set', 'maxmemory', '1');
      await expect(
        buckets.add(events).finally(() => onEach('config', 'set', 'maxmemory', '0')),
      ).rejects.toThrow('OOM');
      expect((await buckets.add(events)).map(([{ count }]) => count)).toEqual([1, 2]);
    });
  });

  describe('redisStore', () => {
    const store = (lease) => redisStore({ url: server.url, lease });
    for (const { name, run } of storeContract(store)) it(name, run);

    async function open(name, onLost) {
      const log = await store('1m').open(name, onLost);
      onTestFinished(() => log.close());
      return { log, chunks: await log.read() };
    }
    const remove = async (name, part) =>
      redisCli(server.url, '-c', 'del', (await keysLike(`*"${name}"}:${part}`))[0]);

    it('replaces a log of many pages, and an empty one', async () => {
      const chunks = Array.from({ length: 100 }, (_, index) => `chunk ${index}`);
      for (const next of [chunks, chunks.slice(64), []]) {
        const { log } = await open('pages');
        await log.replace(next);
        await log.close();
        const again = await open('pages');
        expect(again.chunks).toEqual(next);
        await again.log.close();
      }
    });

    it('refuses the write of one whose lease ran out, during and after the turn of its successor', async () => {
      const { log: first } = await open('fenced');
      await first.replace(['first']);
      await remove('fenced', 'lease');
      const { log: second } = await open('fenced');
      await expect(first.append(['late'])).rejects.toMatchObject({ code: 'STALE_WRITER' });
      await second.append(['second']);
      await second.close();
      for (const write of ['append', 'replace'])
        await expect(first[write](['late'])).rejects.toMatchObject({ code: 'STALE_WRITER' });
      expect((await open('fenced')).chunks).toEqual(['first', 'second']);
    });

    it('does not append to a log that Redis has evicted, but replaces it', async () => {
      const { log } = await open('evicted');
      await log.replace(['base']);
      await remove('evicted', 'log');
      await expect(log.verify()).rejects.toThrow('no longer has it');
      await expect(log.append(['delta'])).rejects.toThrow('no longer has it');
      await log.replace(['new base']);
      await log.close();
      expect((await open('evicted')).chunks).toEqual(['new base']);
    });

    it('leaves no connection once its job is closed, or has been refused', async () => {
      const clients = async () => (await onEach('client', 'list')).join('\n').match(/^id=.*cmd=(?!client)/gm);
      await onEach('client', 'kill', 'type', 'normal');
      const { job, push } = countingJob(store(), { name: 'tidy' });
      push('a@1');
      await job.checkpoint();
      expect(await clients()).not.toBeNull();
      await expect(store().open('tidy')).rejects.toMatchObject({ code: 'STORE_LOCKED' });
      await job.close();
      await vi.waitFor(async () => expect(await clients()).toBeNull());
    });

    it('keeps a job through a restart of the server', async () => {
      const first = countingJob(store(), { name: 'restarted' });
      first.job.status$.subscribe();
      first.push('a@1');
      await first.job.checkpoint();
      await server.restart(async () => {
        first.push('a@2');
        await expect(first.job.checkpoint()).rejects.toMatchObject({ code: 'STORE_FAILED' });
      });
      await vi.waitFor(() => first.job.checkpoint(), { interval: 200 });
      await first.job.close();
      const { job } = countingJob(store(), { name: 'restarted' });
      await job.ready;
      expect(job.get('totals', 'a')).toBe(2);
      await job.close();
    });

    it('keeps a standby waiting for as long as the lease is renewed, and lets it close', async () => {
      const log = await store('5s').open('held');
      const job = createJob('held', { store: store('5s') });
      const onReady = vi.fn();
      void job.ready.then(onReady, () => {});
      await sleep(8000);
      expect(onReady).not.toHaveBeenCalled();
      await job.close();
      await log.close();
    });

    it.each(['SIGKILL', 'SIGSTOP'])(
      'has a standby take over after %s, and go on from the checkpoint',
      async (signal) => {
        const length = 3000;
        const [leader, standby] = [[], []];
        const settings = { url: server.url, name: signal, length };
        const hears = (lines, line) =>
          vi.waitFor(() => expect(lines).toContainEqual(expect.objectContaining(line)));
        // The leader is slow, so that it is never done before the signal.
        const first = startProcess('standby-process.js', { ...settings, pause: 500 }, (line) =>
          leader.push(line),
        );
        await hears(leader, { isSaved: true });
        const second = startProcess('standby-process.js', settings, (line) => standby.push(line));
        await sleep(300);
        first.child.kill(signal);

        await hears(standby, { isSaved: true });
        first.child.kill('SIGCONT');
        const total = (length * (length + 1)) / 2;
        expect([await second.ended, standby.findLast((line) => line.total)]).toEqual([[0, null], { total }]);
        expect(standby.find((line) => 'from' in line).from).toBeGreaterThan(0);
        if (signal === 'SIGSTOP') await hears(leader, { error: 'STALE_WRITER' });
      },
    );
  });
});
