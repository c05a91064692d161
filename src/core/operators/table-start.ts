import type { Context } from '../runtime/engine.js';

/**
 * The `start` of a view or a table's operator. The task runs once every operator has started and the job has played
 * old events to its newcomers. What these tasks change shows only after the last of them.
 */
export function startingInJob(context: Context<never>, task: () => void): () => void {
  return () => (context.inJob ? context.afterTurn(task) : undefined);
}
