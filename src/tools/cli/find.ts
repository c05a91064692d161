// The jobs in a folder, by the names that fileStore and rocksDbStore give their files.
import { readdir } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf, show, TidemarkError } from '../../common/errors.js';
import { fileName } from '../../state/stores/file.js';

export interface StoredJob {
  /** The job's name where its file's tells it, and otherwise the file's. `--job` takes either. */
  name: string;
  store: 'file' | 'rocksdb';
  /** Of its log or database, which need not exist yet. */
  path: string;
  inboxRecords: number;
}

const ENTRY = /^(\w*-[0-9a-f]{16})(\.log|\.inbox)?$/;

export const usageError = (problem: string): TidemarkError => new TidemarkError('INVALID_OPTION', problem);

export const listJobs = (jobs: readonly StoredJob[]): string => jobs.map(({ name }) => show(name)).join(', ');

/** Throws unless there is at least one. */
export async function findJobs(directory: string, wanted: string | undefined): Promise<StoredJob[]> {
  const folder = resolve(directory);
  const entries = await readdir(folder).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT')
      throw usageError(`there is no folder ${folder}. Give the one that the store was given.`);
    if (codeOf(error) === 'ENOTDIR')
      throw usageError(`${folder} is a file. Give its folder, and name the job with --job.`);
    throw error;
  });
  const jobs = await jobsIn(folder, wanted);
  if (entries.includes('rocksdb')) jobs.push(...(await jobsIn(join(folder, 'rocksdb'), wanted)));
  if (jobs.length === 0) {
    const likely = entries.includes('.tidemark')
      ? join(folder, '.tidemark')
      : ENTRY.test(basename(folder)) && dirname(folder);
    const cure = likely
      ? `Try ${likely}.`
      : 'Give the folder of a fileStore or rocksDbStore, after a first checkpoint.';
    throw usageError(`${folder} holds no job. ${cure}`);
  }
  const chosen = jobs.filter(
    ({ name, path }) => wanted === undefined || name === wanted || basename(path) === wanted,
  );
  if (chosen.length === 0)
    throw usageError(`${folder} holds no job named ${show(wanted)}. It has ${listJobs(jobs)}.`);
  // A job that has moved from one store to the other is in both.
  const isAmbiguous = (job: StoredJob): boolean =>
    chosen.some((other) => other !== job && other.name === job.name);
  return chosen.map((job) => (isAmbiguous(job) ? { ...job, name: basename(job.path) } : job));
}

async function jobsIn(folder: string, wanted: string | undefined): Promise<StoredJob[]> {
  const entries = (await listing(folder)).sort();
  const jobs: StoredJob[] = [];
  for (const stem of new Set(entries.flatMap((entry) => ENTRY.exec(entry)?.[1] ?? []))) {
    const inboxRecords = (await listing(join(folder, `${stem}.inbox`))).filter((name) =>
      name.endsWith('.txt'),
    ).length;
    const name = nameOf(stem, wanted);
    if (entries.includes(stem)) jobs.push({ name, store: 'rocksdb', path: join(folder, stem), inboxRecords });
    else if (entries.includes(`${stem}.log`) || inboxRecords > 0)
      jobs.push({ name, store: 'file', path: join(folder, `${stem}.log`), inboxRecords });
  }
  return jobs;
}

function listing(folder: string): Promise<string[]> {
  return readdir(folder).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return [];
    throw error;
  });
}

/** A file's name keeps only the letters and digits of the job's, but its hash confirms a guess. */
function nameOf(stem: string, wanted: string | undefined): string {
  const guesses = ['-', '_', ' ', '.', '/', ':'].map((mark) =>
    stem.slice(0, stem.lastIndexOf('-')).replaceAll('_', mark),
  );
  return [wanted, ...guesses].find((name) => name !== undefined && fileName(name) === stem) ?? stem;
}
