import { expect, it, vi } from 'vitest';
import { settingsOf } from '../options.js';
import { Cluster } from './cluster.js';

it.each([
  [5, []],
  [30_000, ['SOURCE_UNREACHABLE', undefined]],
])('after one request that has failed in %i ms, reports %j', async (millis, expected) => {
  const settings = settingsOf({ name: 'totals', brokers: 'localhost', topics: ['orders'] });
  const reports: unknown[] = [];
  const cluster = new Cluster(undefined as never, settings, (_, error) => reports.push(error?.code));
  const now = vi.spyOn(performance, 'now').mockReturnValue(0);
  const attempt = vi
    .fn(async () => {})
    .mockImplementationOnce(async () => {
      now.mockReturnValue(millis);
      throw Object.assign(new Error('Request timed out'), { canRetry: true });
    });
  await cluster.persist('read', new AbortController().signal, attempt);
  expect(reports).toEqual(expected);
});
