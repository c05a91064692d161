// The dropped file is kept in IndexedDB, so that a reload or another tab can read on from the offset.
import { openDB } from 'idb';
import type { Replayed } from 'tidemark';
import type { ShopEvent } from '../events.js';
import { type Fields, linesOf, toEvent, toRow } from './ndjson.js';

interface Upload {
  id: number;
  file: File;
  fields: Fields;
}

/** How far the reading has got. It is the source's offset too. */
export interface Progress {
  upload: number;
  name: string;
  line: number;
  /** From 0 to 1, which it reaches only at the end. */
  done: number;
  skipped: number;
  firstProblem?: string;
}

/** The last reading of a file has no event. */
export interface Reading {
  progress: Progress;
  event?: ShopEvent;
}

const open = () => openDB('tidemark-demo', 1, { upgrade: (db) => void db.createObjectStore('upload') });

export async function saveUpload(file: File, fields: Fields): Promise<void> {
  const db = await open();
  await db
    .put('upload', { id: Math.random(), file, fields } satisfies Upload, 'latest')
    .finally(() => db.close());
}

export async function* readUpload(after: Progress | undefined): AsyncGenerator<Replayed<Reading, Progress>> {
  const db = await open();
  const upload = (await db.get('upload', 'latest').finally(() => db.close())) as Upload | undefined;
  if (upload && (!after || (after.upload === upload.id && after.done < 1))) {
    for await (const value of read(upload, after)) yield { value, offset: value.progress };
  }
  // Ending would complete the views. They stay, for the next file, which comes with a reset.
  await new Promise(() => {});
}

async function* read({ id, file, fields }: Upload, after: Progress | undefined): AsyncGenerator<Reading> {
  const progress = { upload: id, name: file.name, done: 0, skipped: 0, ...after, line: 0 };
  const skip = (line: number, error: unknown): void => {
    progress.skipped++;
    progress.firstProblem ??= `Line ${line} ${(error as Error).message}`;
  };
  let characters = 0;
  try {
    for await (const text of linesOf(file)) {
      characters += text.length + 1;
      if (++progress.line <= (after?.line ?? 0) || !text.trim()) continue;
      progress.done = Math.min(characters / file.size, 0.99);
      try {
        yield { progress: { ...progress }, event: toEvent(toRow(text), fields) };
      } catch (error) {
        skip(progress.line, error);
      }
    }
  } catch (error) {
    progress.firstProblem = `Reading stopped at line ${progress.line + 1}, which ${(error as Error).message}`;
  }
  yield { progress: { ...progress, done: 1 } };
}
