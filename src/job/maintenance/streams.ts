// `job.exportStream` and `job.importStream`.
import { codeOf, TidemarkError } from '../../common/errors.js';
import { check } from '../../common/options.js';
import { Slices } from '../../common/slices.js';
import type { State } from '../../state/backend.js';
import type { JobParts } from '../lifecycle/parts.js';
import type { Task } from '../lifecycle/task.js';
import { checkVersions } from '../topology/compatibility.js';
import { INBOX } from '../topology/namespaces.js';
import { replaceState } from './snapshots.js';

const WHERE = 'job.importStream';
const SNAPSHOT = 'The snapshot';

/** Far above a line of the largest row, and below the longest string that an engine can make. */
const MAX_LINE = 2 ** 28;

export async function* exportStream(job: JobParts): AsyncGenerator<string> {
  let resume = (): void => {};
  const resumed = new Promise<void>((resolve) => (resume = resolve));
  try {
    const task = await standStill(job, resumed);
    // Another tab has the state.
    if (!task) return yield (await job.perform({ do: 'export' })) as string;
    const slices = new Slices(8);
    for (const line of task.checkpoints.export()) {
      yield `${line}\n`;
      if (slices.isOver()) await slices.rest();
    }
  } catch (error) {
    if (codeOf(error) === 'UNSTORABLE') job.fail(error);
    throw error;
  } finally {
    resume();
  }
}

/** Holds back all turns and checkpoints until `resumed`. Gives the task, if this job leads. */
function standStill(job: JobParts, resumed: Promise<void>): Promise<Task | undefined> {
  job.start();
  return new Promise((resolve) => {
    void job.serially(async () => {
      const { mailbox, task } = job;
      if (!task) return resolve(undefined);
      mailbox.take(() => {
        if (task.signal.aborted) return resolve(undefined);
        job.topology.recordPositions();
        void resumed.then(mailbox.hold());
        resolve(task);
      });
      await resumed;
    });
  });
}

export async function importStream(
  job: JobParts,
  snapshot: AsyncIterable<string | Uint8Array>,
): Promise<void> {
  const isStream = typeof snapshot?.[Symbol.asyncIterator] === 'function';
  check(isStream, WHERE, 'snapshot', 'a stream or an async iterable. For text, call job.import', snapshot);
  const lines = linesOf(snapshot);
  try {
    // A stream that fails before it is first read has nobody to tell, so the reading begins at once.
    const first = await lines.next();
    const all = (async function* () {
      yield first.done ? '' : first.value;
      yield* lines;
    })();
    await importLines(job, all);
  } catch (cause) {
    if (codeOf(cause) !== 'STORE_DAMAGED' || job.stopped) throw cause;
    const problem = 'the snapshot is cut short, altered or no snapshot at all. Pass all that an export gave.';
    throw new TidemarkError('STORE_DAMAGED', `${WHERE}: ${problem}`, { cause });
  } finally {
    await lines.return();
  }
}

async function importLines(job: JobParts, lines: AsyncIterable<string>): Promise<void> {
  // It cannot be read twice, so a job that is stopped or lacks its store must say so first.
  await job.perform({ do: 'checkpoint' });
  const { task, settings } = job;
  if (!task || settings.isShared) {
    await job.perform({ do: 'import', snapshot: (await collect(lines)).join('\n') });
    return;
  }
  const staged = await task.checkpoints.stageStream?.(SNAPSHOT, lines);
  const state: State = staged?.state ?? (await task.checkpoints.stage(SNAPSHOT, await collect(lines)));
  const replace = (): void => {
    const target = (job.task as Task).state;
    if (!staged || target !== task.state) return replaceState(target, state);
    replaceState(target);
    staged.install();
  };
  try {
    state.remove(INBOX);
    checkVersions(SNAPSHOT, state, settings.version);
    await job.perform({ do: 'replace', replace });
  } finally {
    replaceState(state);
  }
}

async function collect(lines: AsyncIterable<string>): Promise<string[]> {
  const all = [];
  for await (const line of lines) all.push(line);
  return all;
}

/** Those that are not blank, trimmed as `job.import` trims them. */
async function* linesOf(pieces: AsyncIterable<string | Uint8Array>): AsyncGenerator<string, void> {
  const decoder = new TextDecoder();
  let begun = '';
  for await (const piece of pieces) {
    const isText = typeof piece === 'string';
    check(isText || ArrayBuffer.isView(piece), WHERE, 'each piece', 'a string or bytes', piece);
    const [rest, ...others] = (isText ? piece : decoder.decode(piece, { stream: true })).split(/[\r\n]/);
    begun += rest;
    for (const next of others) {
      if (begun.trim()) yield begun.trim();
      begun = next;
    }
    if (begun.length > MAX_LINE)
      throw new TidemarkError('STORE_DAMAGED', `${SNAPSHOT} has a line without end.`);
  }
  if (begun.trim()) yield begun.trim();
}
