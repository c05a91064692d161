import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { main } from '../../src/tools/cli/main.js';

/** Runs `tidemark` in this process. */
export async function cli(...args) {
  const streams = [new PassThrough(), new PassThrough()];
  const printed = Promise.all(streams.map((stream) => text(stream)));
  const code = await main(args, ...streams);
  for (const stream of streams) stream.end();
  const [out, err] = await printed;
  return { code, out, err };
}

/** The size and time of all that is under a folder. */
export function filesOf(folder) {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => {
    const { size, mtimeMs } = statSync(join(folder, name));
    return { name, size, mtimeMs };
  });
}
