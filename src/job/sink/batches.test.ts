import fc from 'fast-check';
import { mergeMap, Subject } from 'rxjs';
import { createJob, deliver, memoryStore } from 'tidemark';
import { expect, it, vi } from 'vitest';

/** Each event is an array of its results. */
function batching(options, store = memoryStore()) {
  const job = createJob('test', { store, checkpointEvery: Infinity });
  const event$ = new Subject();
  const batches = [];
  job
    .source('events', event$)
    .pipe(
      mergeMap((results) => results),
      deliver({ id: 'out', send: (batch) => void batches.push(batch), ...options }),
    )
    .subscribe();
  const sent = () => batches.map((batch) => batch.map(({ value }) => value).join(''));
  return { job, batches, sent, push: (...events) => events.forEach((event) => event$.next([...event])) };
}

it("keeps one event's results together where they fit, over a restart too", async () => {
  const store = memoryStore();
  const first = batching({ send: () => new Promise(() => {}) }, store);
  first.push('ab', 'cde', 'f', 'ghijkl', 'mn');
  await first.job.close();
  const { job, sent } = batching({ maxBatch: 4 }, store);
  await job.drain();
  expect(sent()).toEqual(['ab', 'cdef', 'ghij', 'klmn']);
});

it('keeps order and both limits, and splits no event that fits', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.array(fc.string({ unit: 'binary', maxLength: 100, size: 'max' }), { maxLength: 6 })),
      fc.integer({ min: 1, max: 8 }),
      fc.integer({ min: 200, max: 2000 }),
      async (texts, maxBatch, maxBytes) => {
        const events = texts.map((results, event) => results.map((text) => ({ event, text })));
        const { job, batches, push } = batching({ maxBatch, maxBytes });
        push(...events);
        await job.drain();
        await job.close();
        expect(batches.flat().map(({ value }) => value)).toEqual(events.flat());
        for (const batch of batches.filter(({ length }) => length > 1)) {
          expect(batch.length).toBeLessThanOrEqual(maxBatch);
          expect(Buffer.byteLength(JSON.stringify(batch))).toBeLessThanOrEqual(maxBytes);
        }
        for (const [event, results] of events.entries()) {
          const fits = Buffer.byteLength(JSON.stringify(results)) + 120 * results.length <= maxBytes;
          const holders = batches.filter((batch) => batch.some(({ value }) => value.event === event));
          if (fits && results.length <= maxBatch) expect(holders.length).toBeLessThanOrEqual(1);
        }
      },
    ),
  ));

it('lingers over a batch that is not full, but not over a full one or for a drain', async () => {
  vi.useFakeTimers();
  const { job, push, sent } = batching({ maxBatch: 3, linger: '5s' });
  const after = async (events, millis) => {
    push(...events);
    await job.checkpoint();
    await vi.advanceTimersByTimeAsync(millis);
    return sent();
  };
  expect(await after('a', 3000)).toEqual([]);
  expect(await after('b', 1999)).toEqual([]);
  expect(await after('', 1)).toEqual(['ab']);
  expect(await after('cdef', 0)).toEqual(['ab', 'cde']);
  await job.drain();
  expect([sent(), vi.getTimerCount()]).toEqual([['ab', 'cde', 'f'], 0]);
});

it.each([{ maxBatch: 0 }, { maxBytes: 1.5 }, { linger: 'soon' }, { atUnload: 'yes' }])(
  'throws at once for %j',
  (options) => expect(() => batching(options)).toThrow(expect.objectContaining({ code: 'INVALID_OPTION' })),
);
