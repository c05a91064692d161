import { from } from 'rxjs';
import { sliding, windowAll, withWatermark } from 'tidemark';
import { expect, it } from 'vitest';
import { observe } from '../../../test/support/streams.js';
import { strict } from '../../../test/support/strict-backend.js';

function mergesPerResult(size) {
  let merges = 0;
  const counting = {
    create: () => 0,
    add: (total) => total + 1,
    merge(a, b) {
      merges++;
      return a + b;
    },
    result: (total) => total,
    commutative: true,
  };
  const times = Array.from({ length: 6000 }, (_, i) => i - ((i * 7) % 5));
  const seen = observe(
    from(times).pipe(withWatermark({ timestamp: Number }), windowAll(sliding(size, 1), counting)),
  );
  expect(seen.completed).toBe(true);
  return merges / seen.values.length;
}

// The strict backend has no room for the stacks.
it.skipIf(strict.isOn)(
  'takes events that are a little behind the watermark at a cost that does not grow with the window',
  () => {
    expect(mergesPerResult(2000)).toBeLessThan(2 * mergesPerResult(20));
  },
);
