import { expect, it } from 'vitest';
import { inOrder } from './inbox-records.js';

/** 'a2@5' is the second event of sender a, which arrived at 5 ms. */
function ordered(events) {
  const parsed = events.split(' ').map((value) => {
    const [sequence, arrival] = value.slice(1).split('@').map(Number);
    return { sender: value[0], sequence, arrival, source: 's', value };
  });
  return inOrder(parsed)
    .map(({ value }) => value)
    .join(' ');
}

it('interleaves senders by arrival', () => {
  expect(ordered('a2@3 a1@1 b1@2')).toBe('a1@1 b1@2 a2@3');
});

it("keeps a sender's sequence when its clock is set back", () => {
  expect(ordered('a1@5 a2@1 b1@3')).toBe('b1@3 a1@5 a2@1');
});

it('settles a tie by the order of the senders, whatever their sequence numbers', () => {
  expect(ordered('a9@5 b1@5')).toBe('a9@5 b1@5');
});
