import { show, TidemarkError } from '../../../common/errors.js';
import { stateTopic } from '../client/topics.js';
import { messageOf } from './arrivals.js';
import type { TaskContext } from './context.js';

/** For a task with no state. It reads its input from the start, so whatever it has shuffled before would count twice. */
export async function refuseLeftovers(task: TaskContext, topic: string, signal: AbortSignal): Promise<void> {
  if (!(await hasRunBefore(task, topic, signal))) return;
  const state = stateTopic(task.cluster.settings);
  const problem = `topic ${show(state)} has lost its state, while topic ${show(topic)} is left from an earlier run.`;
  const cure = 'To start again, stop all workers and delete all their internal topics, or use a new name.';
  throw new TidemarkError('STORE_DAMAGED', `${task.where}: ${problem} ${cure}`);
}

/** Only the task itself deletes from its partition, and its first commit sends to every task, itself included. */
async function hasRunBefore(task: TaskContext, topic: string, signal: AbortSignal): Promise<boolean> {
  const { cluster, fetcher, partition } = task;
  const start = await cluster.persist(`find the start of topic ${show(topic)}`, signal, () =>
    cluster.offsetOf(topic, partition, 'start'),
  );
  if (start > 0) return true;
  for await (const { records, next, stable } of fetcher.read(topic, partition, start, signal)) {
    if (records.some((record) => messageOf(task, topic, record)[2] === partition)) return true;
    if (next >= stable) break;
  }
  return false;
}
