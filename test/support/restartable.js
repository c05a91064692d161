import { firstValueFrom } from 'rxjs';
import { createJob, memoryStore } from 'tidemark';
import { record, testInput } from 'tidemark/testing';

/**
 * Runs `build(left$, right$)` in a job on hand-driven inputs. `restart` replaces the job with one that has only its
 * checkpoint, and perhaps other options or another pipeline. `events` spans all of them.
 */
export async function restartable(build, options = {}) {
  const store = memoryStore();
  const earlier = [];
  const running = {
    get events() {
      return [...earlier, ...running.output.events];
    },
    get values() {
      return running.events.map(({ value }) => value);
    },
    status: () => firstValueFrom(running.job.status$),
    async restart({ pipeline = build, ...changes } = {}) {
      await running.job.close();
      earlier.push(...running.output.events);
      await start(pipeline, { ...options, ...changes });
    },
  };
  async function start(pipeline, jobOptions) {
    const job = (running.job = createJob('restartable', { store, ...jobOptions }));
    running.left = testInput({ job, id: 'left' });
    running.right = testInput({ job, id: 'right' });
    running.output = record(pipeline(running.left.event$, running.right.event$));
    await job.ready;
  }
  await start(build, options);
  return running;
}
