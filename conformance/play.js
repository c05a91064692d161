import { firstValueFrom, Subject } from 'rxjs';
import { createJob, memoryStore, withWatermark } from 'tidemark';
import { record, testInput } from 'tidemark/testing';
import { buildPipeline } from './pipeline.js';

/** Runs a scenario without a job, and returns its rows in the shape of `expected`. */
export function play({ pipeline, steps }, { generalPath = false } = {}) {
  const tape = new Tape();
  const running = start(pipeline, tape, { generalPath });
  for (const [index, step] of steps.entries()) {
    running.feed(step);
    tape.endStep(index);
  }
  running.end();
  tape.endStep('end');
  return tape.rows;
}

/**
 * Runs each step of a scenario in a new job, which has only the checkpoint of the one before to go on.
 * Returns the rows, and how many entries and keys the operators held after each step and after the end.
 */
export async function playWithRestarts({ pipeline, steps }) {
  const store = memoryStore();
  const tape = new Tape();
  const held = [];
  const inNewJob = async (label, act) => {
    const job = createJob('conformance', { store });
    try {
      const running = start(pipeline, tape, { job });
      await job.ready;
      act(running);
      await job.checkpoint();
      tape.endStep(label);
      const { operators } = await firstValueFrom(job.status$);
      held.push(Object.values(operators).reduce((total, { entries, keys }) => total + entries + keys, 0));
    } finally {
      await job.close();
    }
  };
  for (const [index, step] of steps.entries()) await inNewJob(index, (running) => running.feed(step));
  await inNewJob('end', (running) => running.end());
  return { rows: tape.rows, held };
}

function start(pipeline, tape, { job, generalPath }) {
  const inputs = new Map(
    Object.entries(pipeline.inputs).map(([name, spec]) => [name, createInput(name, spec, job)]),
  );
  const row$ = buildPipeline(pipeline, inputs.get('a').event$, inputs.get('b')?.event$, {
    id: (name) => job && name,
    onLate: (event) => tape.late.push(event),
    generalPath,
  });
  tape.recording = record(row$);
  return {
    feed({ input, watermark, ...event }) {
      if (watermark === undefined) inputs.get(input).push(event, event.ts);
      else inputs.get(input).watermark(watermark);
    },
    end() {
      inputs.get('a').end();
      inputs.get('b')?.end();
    },
  };
}

function createInput(id, { watermarks, delay = 0 }, job) {
  if (watermarks === 'explicit') return testInput(job ? { job, id } : {});
  const subject = new Subject();
  const source = job ? job.source(id, subject, { onEnd: 'flush' }) : subject;
  return {
    // Flink believes every timestamp, however far ahead of the clock.
    event$: source.pipe(withWatermark({ timestamp: ({ ts }) => ts, maxDelay: delay, maxAhead: Infinity })),
    push: (event) => subject.next(event),
    end: () => subject.complete(),
  };
}

/** Labels what comes out with the step that caused it. */
class Tape {
  rows = { outputs: [], late: [], timeouts: [], watermarks: [] };
  late = [];
  recording;

  endStep(step) {
    const { rows, recording } = this;
    if (recording.error !== undefined) throw recording.error;
    if (step === 'end' && !recording.completed) throw new Error('the output did not end with the input');
    for (const { value, timestamp } of recording.events.splice(0)) {
      const { list = 'outputs', ...row } = value;
      rows[list].push({ step, ts: timestamp, ...row });
    }
    for (const event of this.late.splice(0)) rows.late.push({ step, ...event });
    for (const watermark of recording.watermarks.splice(0)) {
      // A restored job begins by repeating the watermark that it had reached.
      if (watermark !== rows.watermarks.at(-1)?.watermark) rows.watermarks.push({ step, watermark });
    }
  }
}
