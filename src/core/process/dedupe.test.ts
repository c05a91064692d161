import fc from 'fast-check';
import { of } from 'rxjs';
import { dedupe, withWatermark } from 'tidemark';
import { record } from 'tidemark/testing';
import { expect, it } from 'vitest';
import { restartable } from '../../../test/support/restartable.js';
import { at } from '../../../test/support/streams.js';

const byKey = (options) => dedupe(({ key }) => key, options);
const timed = (...events) => of(...events).pipe(withWatermark({ timestamp: ({ ts }) => ts, maxDelay: 100 }));

it('drops repeats before t + within, which do not extend the span', () => {
  const output = record(
    timed(...['a@5', 'a@4', 'b@6', 'a@14', 'a@15', 'a@24'].map(at)).pipe(byKey({ within: 10 })),
  );
  expect(output).toMatchObject({ values: ['a@5', 'b@6', 'a@15'].map(at), completed: true });
});

it('agrees with a naive model through restarts, whenever the watermark frees identities', async () => {
  const step = fc.record({
    key: fc.constantFrom(1, '1', [1]),
    ahead: fc.integer({ min: 1, max: 9 }),
    advance: fc.nat(3),
    restarts: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 15 }), async (steps) => {
      const running = await restartable((event$) => event$.pipe(byKey({ within: 6, id: 'd' })));
      const passed = [];
      let watermark = 0;
      for (const { key, ahead, advance, restarts } of steps) {
        const event = { key, ts: watermark + ahead };
        if (!passed.some((other) => other.key === key && event.ts < other.ts + 6)) passed.push(event);
        running.left.push(event, event.ts);
        running.left.watermark((watermark += advance));
        if (restarts) await running.restart();
      }
      await running.job.close();
      expect(running.values).toEqual(passed);
    }),
    { numRuns: 20 },
  );
});

it('needs a span, event time and an identity', () => {
  expect(() => byKey()).toThrow(/within must be/);
  expect(record(of(at('a@1')).pipe(byKey({ within: 1 }))).error.code).toBe('NO_TIME');
  expect(record(timed({ ts: 1 }).pipe(byKey({ within: 1 }))).error.code).toBe('INVALID_KEY');
});
