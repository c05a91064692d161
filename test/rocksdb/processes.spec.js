import { spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { expect, it } from 'vitest';
import { temporaryFolder } from '../support/jobs.js';
import { startNode } from '../support/processes.js';

const run = (script, ...rest) => startNode(new URL(script, import.meta.url), ...rest).ended;

/** Runs a command with a small file system on the folder, which no other process sees. */
const onSmallDisk = (folder) => [
  'unshare',
  '-rm',
  'sh',
  '-c',
  'mount -t tmpfs -o size=128m tmpfs "$0" && exec "$@"',
  folder,
];
const canMount = spawnSync('unshare', [...onSmallDisk(tmpdir()).slice(1), 'true']).status === 0;

async function onFullDisk(scenario) {
  const folder = temporaryFolder();
  const { code, stdout, stderr } = await run('full-disk.js', [folder, scenario], {
    prefix: onSmallDisk(folder),
  });
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('No space left on device') });
  return JSON.parse(stdout);
}

it.skipIf(!canMount)(
  'reports a disk that is too full for a write or a compaction, goes on in memory, and saves it all once there is room',
  async () => {
    // Side by side, since both mostly wait.
    const [log, compaction] = await Promise.all(['log', 'compaction'].map(onFullDisk));
    const full = { roundsLost: [0], error: 'STORE_FAILED', health: 'degraded' };
    const mended = { roundsLost: [0], health: 'ok' };
    expect(compaction).toEqual({ full, reasonName: 'compaction', mended });
    expect(log).toEqual({
      full,
      stillFull: full,
      mended,
      closing: 'STORE_FAILED',
      // The round that no checkpoint took had no room in the inbox either, as the closing has said.
      restarted: { roundsLost: [1], health: 'ok' },
    });
  },
);

it('gives the uninterrupted result after 5 SIGKILLs', async () => {
  expect(await run('kills.js', ['5'])).toMatchObject({ code: 0, stdout: expect.stringMatching(/^5 kills/) });
});
