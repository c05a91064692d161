import { matchPattern } from 'tidemark';
import { expect, it } from 'vitest';

const any = () => true;
const a = (p) => p.begin('a', any);

it.each([
  [/pattern must be a function/, undefined],
  [/pattern's result must be/, (p) => p],
  [/name must be a string that is not empty/, (p) => p.begin('', any)],
  [/condition of the stage "a" must be a function/, (p) => p.begin('a')],
  [/condition of notNext\(\) must be a function; got "b"/, (p) => a(p).notNext('b', any)],
  [/condition of until\(\) must be a function/, (p) => a(p).oneOrMore().until()],
  [/two stages are named "a"/, (p) => a(p).next('a', any)],
  [/ends in notFollowedBy could never match/, (p) => a(p).notFollowedBy(any)],
  [/cannot follow the optional stage "a"/, (p) => a(p).optional().notNext(any)],
  [/oneOrMore\(\) cannot apply to a negation/, (p) => a(p).notNext(any).oneOrMore()],
  [/add optional\(\).*got 0/, (p) => a(p).times(0, 2)],
  [/timesOrMore.*got 1.5/, (p) => a(p).timesOrMore(1.5)],
  [/3 or more; got 2/, (p) => a(p).times(3, 2)],
  [/times\(\) repeats or contradicts/, (p) => a(p).oneOrMore().times(2)],
  [/allowCombinations\(\) repeats or contradicts/, (p) => a(p).times(2).consecutive().allowCombinations()],
  [/consecutive\(\) needs times/, (p) => a(p).consecutive()],
  [/until\(\) needs oneOrMore/, (p) => a(p).times(1, 3).until(any)],
  [/greedy and allow combinations/, (p) => a(p).oneOrMore().allowCombinations().greedy()],
  [/"b" follows a greedy one/, (p) => a(p).oneOrMore().greedy().next('b', any).optional()],
  [/within must be a duration/, (p) => a(p).within(0)],
  [/Call it once/, (p) => a(p).within(5).within(6)],
  [/one skip strategy/, (p) => a(p).skipToNext().skipPastLastEvent()],
  [/skipToFirst\(\) must be one of "a"; got "b"/, (p) => a(p).skipToFirst('b')],
  [/skipToLast\(\) must be a string/, (p) => a(p).skipToLast()],
  [/timeouts must be left out when the pattern has no within/, a, { timeouts: true }],
  [/timeouts must be one of true, false/, a, { timeouts: 'yes' }],
  [/onLate must be a function/, a, { onLate: 1 }],
  [/got "within"/, a, { within: '5s' }],
])('refuses when built: %s', (message, pattern, options = {}) => {
  expect(() => matchPattern(pattern, options)).toThrow(
    expect.objectContaining({ code: 'INVALID_OPTION', message: expect.stringMatching(message) }),
  );
});

it('leaves a pattern as it was when a call extends it', () => {
  const pattern = (p) => {
    const shared = a(p);
    shared.notFollowedBy(any);
    return shared;
  };

  expect(() => matchPattern(pattern)).not.toThrow();
});
