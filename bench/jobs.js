// What a job on fileStore costs, at the default checkpoint interval.
import { setImmediate } from 'node:timers/promises';
import { fileStore } from 'tidemark/node';
import { events as generate } from './by-hand.js';
import { temporaryFolder } from './folder.js';
import { threeWays } from './in-job.js';
import { inTurns, printJobShares } from './measure.js';
import { workloads } from './workloads.js';

const events = generate(3_000_000);
const store = fileStore(temporaryFolder());
const tasks = workloads.flatMap((workload) => threeWays(workload, events, store, setImmediate));
printJobShares('fileStore', workloads, await inTurns(tasks, 5));
