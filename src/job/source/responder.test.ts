import { filter, map } from 'rxjs';
import { aggregate, count, createJob, keyBy, mapAsync, memoryStore, responder, sum } from 'tidemark';
import { expect, it, vi } from 'vitest';
import { faulty } from '../../../test/support/jobs.js';

const counting = (user$) =>
  user$.pipe(
    filter((user) => user !== 'bot'),
    keyBy((user) => user),
    aggregate(count(), { id: 'tries' }),
    map(({ value }) => value),
  );
const newJob = (options) => createJob('test', { store: memoryStore(), ...options });

it('answers each event with its own result, or none, before the restore and after', async () => {
  const ask = responder(newJob(), 'logins', counting);
  expect(await Promise.all(['ada', 'bot', 'ada', 'bob'].map(ask))).toEqual([1, undefined, 2, 1]);
  expect(await Promise.all(['bot', 'ada'].map(ask))).toEqual([undefined, 3]);
});

it('is not misled by equal events from the inbox', async () => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const control = faulty();
  control.beforeWrite = () => Promise.reject(new Error('full'));
  const first = newJob({ store: control.store });
  await responder(first, 'logins', counting)('ada');
  await first.close().catch(() => {});
  expect(await responder(newJob({ store: control.inner }), 'logins', counting)('ada')).toBe(2);
});

it('refuses a bad event alone', async () => {
  const ask = responder(newJob({ onEventError: () => 'skip' }), 'amounts', (amount$) =>
    amount$.pipe(
      keyBy(() => 'k'),
      aggregate(
        sum((amount) => amount),
        { id: 'sum' },
      ),
    ),
  );
  const outcomes = await Promise.allSettled([1, 'x', () => {}, 2].map(ask));
  expect(outcomes.map(({ value, reason }) => reason?.code ?? value.value)).toEqual([
    1,
    'INVALID_NUMBER',
    'UNSTORABLE',
    3,
  ]);
});

it('refuses all that wait and all that follow once the job has failed or closed', async () => {
  const [failing, closing] = [newJob(), newJob()];
  const [ask, askLater] = [failing, closing].map((job) => responder(job, 'logins', counting));
  await closing.close();
  const outcomes = await Promise.allSettled([ask(undefined), ask('ada'), askLater('ada')]);
  expect(outcomes.map(({ reason }) => reason.code)).toEqual(['INVALID_KEY', 'INVALID_KEY', 'JOB_CLOSED']);
});

it('matches results that come later, and gives up on one that never does', async () => {
  vi.useFakeTimers();
  const slowly = (delay) => new Promise((resolve) => setTimeout(resolve, delay, { delay }));
  const ask = responder(
    newJob(),
    'delays',
    (delay$) => delay$.pipe(filter(Boolean), mapAsync(slowly, { id: 'calls' })),
    {
      matches: (result, delay) => result.delay === delay,
      timeout: 100,
    },
  );
  const outcomes = Promise.allSettled([20, 0, 10].map(ask));
  await vi.advanceTimersByTimeAsync(100);
  expect((await outcomes).map(({ value, reason }) => value ?? reason.code)).toEqual([
    { delay: 20 },
    'TIMEOUT',
    { delay: 10 },
  ]);
});

it('needs a job without shared tabs', () => {
  expect(() => responder(newJob({ tabs: 'shared' }), 'logins', counting)).toThrow('shared tabs');
});
