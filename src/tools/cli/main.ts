import type { Writable } from 'node:stream';
import { parseArgs } from 'node:util';
import { codeOf, show, TidemarkError } from '../../common/errors.js';
import { writeSnapshot } from '../../state/paged/snapshot.js';
import { AnyCodec } from './any-codec.js';
import { findJobs, listJobs, type StoredJob, usageError } from './find.js';
import { readCheckpoint } from './read.js';
import { type Failure, printable, printReport, type Report, reportOn } from './report.js';

const HELP = `Reads the last checkpoint in a folder of fileStore or rocksDbStore. It writes nothing there and takes no
lock, so the job may be running.

Usage:
  tidemark inspect [DIR]   Lists each job's sources and operators, with their figures.
  tidemark export [DIR]    Prints one job's state, as job.import and job.importStream take it.

DIR is .tidemark by default.

Options:
  --job NAME   Only this job. An export needs it where the folder has several.
  --json       Prints JSON. For an export, an object whose "snapshot" is the text to import.
  -h, --help   Prints this.

Exit codes:
  0  Done.
  1  The data is damaged, is of a newer release, or cannot be read.
  2  The command, the folder or the job's name is wrong.
`;

const OPTIONS = {
  job: { type: 'string' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

/** Runs the command line, and resolves to its exit code. */
export async function main(args: string[], out: Writable, err: Writable): Promise<number> {
  const print = printerOn(out);
  try {
    const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    const [command, folder = '.tidemark', ...rest] = positionals;
    if (values.help) return await print([HELP]).then(() => 0);
    if (command !== 'inspect' && command !== 'export')
      throw usageError(
        `the command must be inspect or export${command ? `; got ${show(command)}` : ''}. See --help.`,
      );
    if (rest.length > 0)
      throw usageError(`it reads one folder, and got ${show(rest[0])} too. Name a job with --job.`);
    const jobs = await findJobs(folder, values.job);
    if (command === 'export') return await exportJob(jobs, !!values.json, print, err).then(() => 0);

    const reports: (Report | Failure)[] = [];
    for (const job of jobs) reports.push(await inspect(job));
    await print([
      values.json ? `${JSON.stringify({ jobs: reports }, null, 2)}\n` : reports.map(printReport).join('\n'),
    ]);
    return reports.some((report) => 'error' in report) ? 1 : 0;
  } catch (error) {
    // The reader has seen enough, as `head` does.
    if (codeOf(error) === 'EPIPE') return 0;
    const { code, message } = describe(error);
    err.write(
      `${args.includes('--json') ? JSON.stringify({ error: { code, message } }) : `tidemark: ${printable(message)}`}\n`,
    );
    return code === 'INVALID_OPTION' ? 2 : 1;
  }
}

type Print = (pieces: Iterable<string>) => Promise<void>;

/** It waits for each write, so that a full disk fails the command and a slow reader fills no memory. */
function printerOn(out: Writable): Print {
  out.on('error', () => {});
  return async (pieces) => {
    for (const piece of pieces)
      await new Promise<void>((resolve, reject) =>
        out.write(piece, (error) => (error ? reject(error) : resolve())),
      );
  };
}

function describe(error: unknown): Failure['error'] {
  const message = error instanceof Error ? error.message : show(error);
  if (error instanceof TidemarkError) return { code: error.code, message };
  if (!String(codeOf(error)).startsWith('ERR_PARSE_ARGS')) return { code: 'STORE_FAILED', message };
  return { code: 'INVALID_OPTION', message: `${message.split(/\.\s/)[0]}. See --help.` };
}

/** One job that cannot be read does not hide the others. */
function inspect(job: StoredJob): Promise<Report | Failure> {
  return readCheckpoint(job, new AnyCodec(), (state) => reportOn(job, state)).catch((error: unknown) => ({
    ...job,
    error: describe(error),
  }));
}

async function exportJob(jobs: StoredJob[], asJson: boolean, print: Print, err: Writable): Promise<void> {
  const [job] = jobs;
  if (!job || jobs.length > 1)
    throw usageError(`there are several jobs: ${listJobs(jobs)}. Choose one with --job.`);
  const codec = new AnyCodec();
  await readCheckpoint(job, codec, (state) => {
    if (state.namespaces().length === 0) throw usageError(`the job ${show(job.name)} has no checkpoint yet.`);
    const lines = writeSnapshot(state, codec);
    return print(asJson ? inJson(job, lines) : ended(lines));
  });
  if (job.inboxRecords > 0)
    err.write(
      `tidemark: the inbox has live events that may be in no checkpoint yet. They are not exported.\n`,
    );
}

function* ended(lines: Iterable<string>): Iterable<string> {
  for (const line of lines) yield `${line}\n`;
}

/** In pieces, since a snapshot may be longer than a string can be. */
function* inJson(job: StoredJob, lines: Iterable<string>): Iterable<string> {
  yield `${JSON.stringify(job).slice(0, -1)},"snapshot":"`;
  for (const line of ended(lines)) yield JSON.stringify(line).slice(1, -1);
  yield '"}\n';
}
