import { of } from 'rxjs';
import { coGroupWindow, countEvictor, countWindow, joinWindow, keyBy, session, tumbling } from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';

/** Feeds two inputs words, keyed by their first letter and all at time 1, and ends them. */
function run(build, lefts, rights, before = () => {}) {
  const inputs = [testInput(), testInput()];
  const [left$, right$] = inputs.map(({ event$ }) => event$.pipe(keyBy((word) => word[0])));
  const output = record(left$.pipe(build(right$)));
  inputs.forEach(before);
  [lefts, rights].forEach((words, side) => words.forEach((word) => inputs[side].push(word, 1)));
  for (const input of inputs) input.end();
  return output;
}

const valuesOf = (output) => output.values.map(({ value }) => value);
const both = (left, right) => [[left, right]];

describe('coGroupWindow', () => {
  it('gives a result for each item, and tells the function its key and window', () => {
    const group = function* (left, right, place) {
      yield [left, right];
      yield place;
    };
    const output = run((right$) => coGroupWindow(right$, tumbling(10), group), ['a1', 'a2'], []);

    const place = { key: 'a', window: { start: 0, end: 10 } };
    expect(output.events).toEqual([
      { timestamp: 9, value: { ...place, timing: 'onTime', value: [['a1', 'a2'], []] } },
      { timestamp: 9, value: { ...place, timing: 'onTime', value: place } },
    ]);
  });

  it('takes one stream as both sides', () => {
    const number$ = of(1, 2).pipe(keyBy(() => 'all'));

    expect(valuesOf(record(number$.pipe(coGroupWindow(number$, countWindow(4), both))))).toEqual([
      [
        [1, 2],
        [1, 2],
      ],
    ]);
  });

  it('shows plain events of both sides to the assigner and the evictor', () => {
    const gaps = session((word) => word.length);
    const evictor = { before: (elements) => elements.filter(({ value }) => value !== 'a2') };
    const output = run(
      (right$) => coGroupWindow(right$, gaps, both, { evictor }),
      ['a1', 'a2'],
      ['a2', 'a3456'],
    );

    expect(output.values).toMatchObject([{ window: { start: 1, end: 6 }, value: [['a1'], ['a3456']] }]);
  });

  it('tells onLate the side', () => {
    const onLate = vi.fn();
    run(
      (right$) => coGroupWindow(right$, tumbling(10), both, { onLate }),
      ['a1'],
      ['b1'],
      (input) => input.watermark(9),
    );

    expect(onLate.mock.calls).toEqual([
      [{ key: 'a', value: 'a1' }, 'left'],
      [{ key: 'b', value: 'b1' }, 'right'],
    ]);
  });

  it.each([
    ['a number', () => 1, {}],
    ['a string', () => 'text', {}],
    ['new elements', both, { evictor: { before: () => [{ value: 'a', timestamp: 1 }] } }],
  ])('refuses %s from a callback', (_, group, options) => {
    const output = run((right$) => coGroupWindow(right$, tumbling(10), group, options), ['a1'], []);

    expect(output.error).toMatchObject({ code: 'INVALID_RESULT' });
  });
});

describe('joinWindow', () => {
  const pair = (left = '-', right = '-') => left + right;
  const inner = ['a1a3', 'a1a4', 'a2a3', 'a2a4'];

  it.each([
    [undefined, inner],
    ['left', [...inner, 'b1-']],
    ['right', [...inner, '-c1']],
    ['full', [...inner, 'b1-', '-c1']],
  ])('of kind %s keeps the right events', (kind, expected) => {
    const output = run(
      (right$) => joinWindow(right$, tumbling(10), pair, { kind }),
      ['a1', 'a2', 'b1'],
      ['a3', 'a4', 'c1'],
    );

    expect(valuesOf(output)).toEqual(expected);
  });

  it.each([
    [countEvictor(1), ['-a2']],
    [{ before: () => [] }, []],
  ])('pairs only what the evictor leaves (%#)', (evictor, expected) => {
    const output = run(
      (right$) => joinWindow(right$, tumbling(10), pair, { kind: 'full', evictor }),
      ['a1'],
      ['a2'],
    );

    expect(valuesOf(output)).toEqual(expected);
  });

  it('checks its arguments at once', () => {
    expect(() => joinWindow(of(), tumbling(10), pair, { kind: 'outer' })).toThrow('joinWindow: kind');
    expect(() => joinWindow([], tumbling(10), pair)).toThrow('joinWindow: right$');
    expect(() => joinWindow(of(), tumbling(10))).toThrow('joinWindow: join');
  });
});
