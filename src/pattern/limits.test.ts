import { expect, it } from 'vitest';
import { checkLimits } from './limits.js';

const withSizes = (ofKey, size, eventCount) => () =>
  checkLimits('matchPattern', { key: 'k', size: ofKey }, { size, eventCount });

it('allows a key 100,000 partial matches, and not one more', () => {
  expect(withSizes(100_000, 0, 0)).not.toThrow();
  expect(withSizes(100_001, 0, 0)).toThrow(/the key "k" has more than 100000/);
});

it('allows all keys a million rows plus ten for each event, and not one more', () => {
  expect(withSizes(1, 1_000_070, 7)).not.toThrow();
  expect(withSizes(1, 1_000_071, 7)).toThrow(/more than 1000000 plus 10 for each event/);
});
