import { memoryBuckets } from 'tidemark/testing';
import { expect, it, vi } from 'vitest';

it('frees the ids and the buckets that have expired, of keys that never return', () => {
  vi.useFakeTimers();
  const buckets = memoryBuckets();
  const increments = [{ counter: 'tries', fold: 'sum', amount: 1, start: 0, from: 0, ttl: 10 }];
  const set = vi.spyOn(Map.prototype, 'set');
  for (let n = 0; n < 1000; n++) {
    void buckets.add([{ key: `card ${n}`, id: `${n}`, increments }]);
    vi.setSystemTime(Date.now() + 1);
  }
  const maps = new Set(set.mock.contexts.filter((_, call) => `${set.mock.calls[call][0]}`.includes('card')));
  set.mockRestore();
  expect(Array.from(maps, ({ size }) => size >= 10 && size < 30)).toEqual([true, true]);
});
