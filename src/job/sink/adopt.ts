import { inSlices } from '../../common/slices.js';
import { countRows } from '../../state/backend.js';
import { Task } from '../lifecycle/task.js';
import { outboxIn } from './outbox.js';
import type { SinkJob } from './sink-job.js';

/** Moves a closed tab's undelivered results to this job. A crash midway leaves them in both, with the same ids. */
export async function adopt(job: SinkJob, name: string): Promise<void> {
  const closed = new Task(job.settings, name);
  try {
    await closed.connect();
    await closed.restore();
    const { task } = job;
    const namespaces = [...(task?.committers.keys() ?? [])].filter(
      (namespace) => countRows(closed.state.of(namespace)) > 0,
    );
    if (namespaces.length === 0) return;
    job.mailbox.take(() => {
      if (task !== job.task) return;
      for (const namespace of namespaces) outboxIn(job, namespace)?.unsent.adopt(closed.state.of(namespace));
    });
    await job.perform({ do: 'checkpoint' });
    const cut = await inSlices(closed.checkpoints.cut());
    if (task === job.task) await cut?.commit();
  } finally {
    await closed.checkpoints.close();
  }
}
