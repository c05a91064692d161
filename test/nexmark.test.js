import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { memoryStore } from 'tidemark';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { assertSameRows, finalRows } from '../bench/nexmark/answer.js';
import { generate } from '../bench/nexmark/generator.js';
import { QUERIES, runQuery } from '../bench/nexmark/job.js';
import { naiveRows } from '../bench/nexmark/naive.js';

const seed = Number(process.env.SEED ?? 1);

// The side input lacks some auctions, so that q13 has bids to leave out.
const minute = generate({ seed, count: 6000, rate: 100, sideRows: 1200 });
const burst = generate({ seed: seed + 1, count: 3600, sideRows: 1100 });
const trickle = generate({ seed: seed + 2, count: 600, rate: 0.2 });
const day = generate({ seed: seed + 3, count: 900, rate: 0.01 });
const atFewPrices = {
  ...minute,
  events: minute.events.map((event) => ({ ...event, price: event.price % 4 })),
};

describe.each([
  ['a minute', minute, QUERIES],
  ['a burst, with many events in each millisecond', burst, QUERIES],
  ['a trickle, in which sessions just touch and auctions tie', trickle, ['q5', 'q11']],
  ['every hour of a day', day, ['q14', 'q16']],
  ['bids that tie', atFewPrices, ['q7', 'q9', 'q19']],
])('NEXMark over %s', (_, input, names) => {
  it.each(names)('%s gives the naive answer through two restarts', async (name) => {
    const warn = vi.spyOn(console, 'warn');
    const folder = mkdtempSync(join(tmpdir(), 'tidemark-nexmark-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const results = [];
    const options = { store: memoryStore(), folder, onResult: (result) => results.push(result) };
    const read = [];

    for (const until of [input.events.length / 3, input.events.length / 2, undefined])
      await runQuery(name, input, { ...options, until, onEvent: (offset) => read.push(offset) });

    assertSameRows(name, finalRows(name, results, folder), naiveRows(name, input));
    expect(read).toHaveLength(input.events.length);
    expect(warn).not.toHaveBeenCalled();
  });
});

describe('the generator', () => {
  const { events } = minute;
  const ofType = (type) => events.filter((event) => event.type === type);

  it('makes people, auctions and bids at 1:3:46', () => {
    expect(['person', 'auction', 'bid'].map((type) => ofType(type).length)).toEqual([120, 360, 5520]);
  });

  it('gives most auctions to hot sellers, half the bids to hot auctions, and most to hot bidders', () => {
    const share = (type, isHot) => ofType(type).filter(isHot).length / ofType(type).length;

    expect(share('auction', ({ seller }) => seller % 100 === 0)).toBeGreaterThan(0.65);
    expect(share('bid', ({ auction }) => auction % 100 === 0)).toBeCloseTo(0.5, 1);
    expect(share('bid', ({ bidder }) => bidder % 100 === 1)).toBeCloseTo(0.75, 1);
  });

  it('delays some events, by up to three seconds', () => {
    let newest = -Infinity;
    const delays = events.map(({ dateTime }) => (newest = Math.max(newest, dateTime)) - dateTime);

    expect(delays.filter((delay) => delay > 0).length / events.length).toBeCloseTo(0.1, 1);
    expect(Math.max(...delays)).toBeLessThanOrEqual(3000);
  });

  it('gives the same events for a seed, and others for another', () => {
    const some = (from) => generate({ seed: from, count: 50, sideRows: 0 });

    expect(some(1)).toEqual(some(1));
    expect(some(1)).not.toEqual(some(2));
  });
});

it('takes no missing, repeated or altered row for the right answer, nor an empty one', () => {
  const rows = [
    { a: 1, b: 2 },
    { a: 3, b: 4 },
  ];

  assertSameRows('q', [{ b: 4, a: 3 }, rows[0]], rows);
  expect(() => assertSameRows('q', [rows[0]], rows)).toThrow('1 rows in place of 2');
  expect(() => assertSameRows('q', [rows[0], rows[0]], rows)).toThrow('in place of {"a":3,"b":4}');
  expect(() => assertSameRows('q', [rows[0], { a: 3, b: 5 }], rows)).toThrow('has {"a":3,"b":5}');
  expect(() => assertSameRows('q', [], [])).toThrow('proves nothing');
});
