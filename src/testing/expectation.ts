import { show } from '../common/errors.js';

/** A contract's comparison, which needs no test runner. `subject` begins its message. */
export function expectationOf(subject: string): (actual: unknown, expected: unknown) => void {
  return (actual, expected) => {
    if (JSON.stringify(actual) === JSON.stringify(expected)) return;
    throw new Error(`${subject} gave ${show(actual)} where ${show(expected)} was expected.`);
  };
}
