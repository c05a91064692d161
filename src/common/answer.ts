import { show, TidemarkError } from './errors.js';

/** Takes what a condition gave for an event as yes or no. A promise would always pass for a yes. */
export function isYes(where: string, answer: unknown, event: unknown): boolean {
  if (!(answer instanceof Promise)) return Boolean(answer);
  const problem = `a condition gave a promise for ${show(event)}. Do async work before, in mapAsync.`;
  throw new TidemarkError('INVALID_RESULT', `${where}: ${problem}`);
}
