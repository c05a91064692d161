// Compares `sharedTrailing` on some buckets with `trailing`.
import fc from 'fast-check';
import { lastValueFrom, toArray } from 'rxjs';
import { combine, count, keyBy, max, mean, min, sharedTrailing, sum, trailing } from 'tidemark';
import { testInput } from 'tidemark/testing';
import { expect, vi } from 'vitest';
import { histories, play } from './trailing.js';

const n = (event) => event.n;

async function resultsOf(steps, operatorWith) {
  const input = testInput();
  const late = [];
  const results = lastValueFrom(
    input.event$.pipe(
      keyBy((event) => event.key),
      operatorWith({ onLate: (event) => late.push(event) }),
      toArray(),
    ),
  );
  for (const [index, step] of steps.entries()) {
    play(input, step);
    if (index % 20 === 19) await new Promise(setImmediate);
  }
  input.end();
  return { late, results: await results };
}

export async function expectResultsOfTrailing(buckets, numRuns) {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const property = fc.asyncProperty(histories, async ({ sizes: [first, second], steps }) => {
    const metrics = {
      tries: { ...first, of: count() },
      least: { ...first, of: min(n) },
      nested: { ...second, of: combine({ total: sum(n), inner: combine({ mean: mean(n), most: max(n) }) }) },
    };
    const own = { id: crypto.randomUUID(), grace: '10m' };
    expect(
      await resultsOf(steps, (options) => sharedTrailing(buckets, metrics, { ...own, ...options })),
    ).toEqual(await resultsOf(steps, (options) => trailing(metrics, options)));
  });
  await fc.assert(property, { numRuns, endOnFailure: true });
}
