import fc from 'fast-check';
import { firstValueFrom } from 'rxjs';
import { createJob, keyBy, matchPattern, memoryStore, withWatermark } from 'tidemark';
import { checkRecovery, record, testInput } from 'tidemark/testing';
import { expect, it } from 'vitest';

const is = (letter) => (event) => event.startsWith(letter);
const aThenB = (p) => p.begin('a', is('a')).followedBy('b', is('b'));

/** Runs `act` in a job on `store`, in which an event's key is its last character. */
async function inJob(pattern, options, act) {
  const job = createJob('patterns', options);
  const input = testInput({ job, id: 'events' });
  const output = record(
    input.event$.pipe(
      keyBy((event) => event.at(-1)),
      matchPattern(pattern, { id: 'm' }),
    ),
  );
  const save = async () => {
    await job.checkpoint();
    return firstValueFrom(job.status$);
  };
  try {
    await job.ready;
    await act(input, save);
    return output;
  } finally {
    await job.close();
  }
}

const low = ({ value }) => value < 2;
const odd = ({ value }) => value % 2 === 1;
const aboveFirst = ({ value }, soFar) => value > soFar.first('a').value;

it.each([
  ['tied matches', (p) => p.begin('a', low).oneOrMore().followedByAny('b', aboveFirst).skipToLast('a')],
  ['held matches', (p) => p.begin('a', low).followedByAny('b', odd).times(1, 2).skipToFirst('a')],
  [
    'an absence',
    (p) =>
      p
        .begin('a', odd)
        .optional()
        .followedBy('b', low)
        .oneOrMore()
        .notFollowedBy((e) => e.value === 3),
  ],
  [
    'a greedy loop',
    (p) =>
      p
        .begin('a', low)
        .oneOrMore()
        .greedy()
        .until((e) => e.value === 2)
        .followedBy('b', odd),
  ],
])('emits the same in the same order when restored after every event: %s', async (_, pattern) => {
  const event = fc.record({
    key: fc.constantFrom('__proto__', ['k', 1]),
    delay: fc.nat(2),
    value: fc.nat(3),
  });
  const pipeline = (event$) =>
    event$.pipe(
      withWatermark({ timestamp: ({ ts }) => ts, maxDelay: 2 }),
      keyBy(({ key }) => key),
      matchPattern((p) => pattern(p).within(8), { id: 'm', timeouts: true }),
    );
  await fc.assert(
    fc.asyncProperty(fc.array(event, { minLength: 16, maxLength: 16 }), async (list) => {
      const events = list.map(({ key, delay, value }, id) => ({ id, key, ts: id - delay, value }));
      expect(await checkRecovery(events, pipeline)).toBeUndefined();
    }),
    { numRuns: 5 },
  );
});

it('keeps nothing of a key that has matched, timed out or never started', async () => {
  await inJob(
    (p) => aThenB(p).within(10),
    { store: memoryStore() },
    async (input, save) => {
      for (const event of ['a1', 'b1', 'a2', 'x2', 'x3']) input.push(event, 0);
      input.watermark(9);
      // One event, step, branch and deadline.
      expect((await save()).operators.m).toMatchObject({ keys: 1, entries: 4 });
      input.watermark(10);
      expect((await save()).operators.m).toMatchObject({ keys: 0, entries: 0 });
    },
  );
});

it('writes only the new step of a long loop', async () => {
  const pattern = (p) => aThenB(p).oneOrMore().greedy().followedBy('c', is('c'));
  const store = memoryStore();
  const bytes = [];
  await inJob(pattern, { store }, async (input, save) => {
    input.push('a1', 0);
    for (let time = 1; time <= 1000; time++) {
      input.push('b1', time);
      input.watermark(time);
      if (time >= 999) bytes.push((await save()).lastCheckpoint.bytes);
    }
  });
  const { values } = await inJob(pattern, { store }, (input) => {
    input.push('c1', 1001);
    input.watermark(1001);
  });

  expect(bytes[1]).toBeLessThan(bytes[0] / 50);
  expect(values.map(({ value }) => value.b.length)).toEqual([1000]);
});

it('migrates the events that are matched and those that wait', async () => {
  const store = memoryStore();
  await inJob(aThenB, { store }, (input) => {
    input.push('a1', 1);
    input.push('b1', 2);
    input.watermark(1);
  });
  const migrate = (event, { part, key }) => `${event} ${part} ${key}`;
  const { values } = await inJob(aThenB, { store, version: 2, migrate }, (input) => input.watermark(2));

  expect(values).toEqual([{ key: '1', value: { a: ['a1 event 1'], b: ['b1 event 1'] } }]);
});

it('refuses the state of another pattern', async () => {
  const store = memoryStore();
  await inJob(aThenB, { store }, (input) => input.push('a1', 1));
  const { error } = await inJob(
    (p) => aThenB(p).times(2),
    { store },
    () => {},
  );

  expect(error).toMatchObject({ code: 'STATE_MISMATCH', message: expect.stringContaining('times(2,2)') });
});
