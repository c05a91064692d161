import { expect, it } from 'vitest';
import { madeUpRequests } from '../../support/data.js';
import { temporaryFolder } from '../../support/jobs.js';
import { chaos } from './chaos.js';
import { recordsOf } from './requests.js';
import { kafka } from './support.js';

it("gives one process's results, each once, while workers are killed, paused and removed", async () => {
  const steps = ['kill after a commit', 'pause before a commit', 'remove'];
  const run = {
    kafka,
    scenario: 'requests',
    records: recordsOf(madeUpRequests(2000), 2),
    partitions: 2,
    workers: 2,
    steps,
    folder: temporaryFolder(),
  };
  expect(await chaos(run)).toBeGreaterThan(500);
});
