import type { Job, JobStatus } from 'tidemark';
import { recall, remember } from '../storage.js';
import { byId, setText } from './dom.js';
import { toDateAndSecond, toSecond } from './format.js';

const PHASES: Record<JobStatus['phase'], string> = {
  idle: 'Starting',
  restoring: 'Restoring',
  running: 'Running',
  following: 'Following another tab',
  suspended: 'Suspended',
  closed: 'Closed',
  failed: 'Failed',
};

export function connectStatus(job: Job): void {
  // A job tells only of the checkpoints that it has taken itself.
  const saved = `${job.name}.saved`;
  const restored = recall(saved);
  if (restored) setText('restored', `Restored from the checkpoint of ${toDateAndSecond(Number(restored))}.`);

  job.status$.subscribe(({ phase, lastCheckpoint, errors }) => {
    byId('phase').dataset.phase = phase;
    setText('phase', PHASES[phase]);
    setText('errors', errors.map(String).join('\n'));
    if (!lastCheckpoint) return;
    remember(saved, lastCheckpoint.time);
    setText('checkpoint', `Saved at ${toSecond(lastCheckpoint.time)}`);
  });
}
