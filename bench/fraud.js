// The operators that fraud checks are made of, beside hand-written loops: without a job, and in one.
// AGAINST=folder compares them with the build of another version in that folder, in place of the job.
import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as tidemark from 'tidemark';
import { fileStore } from 'tidemark/node';
import { events as generate } from './by-hand.js';
import { temporaryFolder } from './folder.js';
import { atLeast, inTurns, median, printTable, scaled, speedRatio } from './measure.js';
import { fraudChecks, looped, push, Tally, through } from './workloads.js';

const { AGAINST } = process.env;
const others = AGAINST && fraudChecks(await import(pathToFileURL(resolve(AGAINST, 'dist/index.js')).href));
const events = generate(scaled(1_000_000));
const rate = ({ times }) => events.length / median(times) / 1000;
const store = fileStore(temporaryFolder());
let jobs = 0;

const alone = ({ pipeline, toNumber }) => push(events, through(pipeline(), toNumber));

function* replay(after = -1) {
  for (let offset = after + 1; offset < events.length; offset++) yield { value: events[offset], offset };
}

async function inJob({ pipeline, toNumber = (result) => result.value }) {
  const job = tidemark.createJob(`fraud-${jobs++}`, { store });
  const tally = new Tally();
  await job
    .replayable('events', replay, { onEnd: 'flush' })
    .pipe(pipeline({ id: 'check' }))
    .forEach((result) => tally.add(toNumber(result)));
  await job.close();
  return String(tally);
}

const rows = [];
for (const [index, workload] of fraudChecks(tidemark).entries()) {
  const { name, target } = workload;
  const rival = others ? () => alone(others[index]) : () => inJob(workload);
  const [byHand, ours, third] = await inTurns(
    [() => push(events, looped(workload.byHand)), () => alone(workload), rival],
    3,
  );
  assert.deepEqual([ours.result, third.result], [byHand.result, byHand.result], name);
  const share = speedRatio(ours, byHand);
  rows.push({
    Workload: name,
    'By hand': rate(byHand),
    Tidemark: rate(ours),
    'Share of by hand': target ? atLeast(share, target) : share,
    ...(others
      ? { 'Times the other build': speedRatio(ours, third) }
      : { 'Share in a job': speedRatio(third, byHand) }),
  });
}
printTable('Million events per CPU second', rows);
