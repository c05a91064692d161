import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { temporaryFolder } from './jobs.js';

/** A path in a folder of its own. Without content, no file is made. */
export function fileOf(content, name = 'log.ndjson') {
  const path = join(temporaryFolder(), name);
  if (content !== undefined) writeFileSync(path, content);
  return path;
}

/** All that a replayable source gives after an offset. */
export async function readAll(replay, after) {
  const items = [];
  for await (const item of replay(after)) items.push(item);
  return items;
}

export const valuesOf = (items) => items.map(({ value }) => value);

export const failure = (code, message) => ({ code, message: expect.stringMatching(message) });
