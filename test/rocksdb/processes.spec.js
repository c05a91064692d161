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

it.skipIf(!canMount)(
  'reports a full disk, goes on in memory, and saves it all once there is room',
  async () => {
    const folder = temporaryFolder();
    const { stdout, stderr } = await run('full-disk.js', [folder], { prefix: onSmallDisk(folder) });
    expect(stderr).toContain('No space left on device');
    expect(JSON.parse(stdout)).toEqual({
      full: { roundsLost: [0], error: 'STORE_FAILED', health: 'degraded' },
      stillFull: { roundsLost: [0], error: 'STORE_FAILED', health: 'degraded' },
      mended: { roundsLost: [0], health: 'ok' },
      // The round that no checkpoint took lasts only if a compaction has made room for it in the inbox.
      closing: 'STORE_FAILED',
      restarted: { roundsLost: [expect.toBeOneOf([0, 1])], health: 'ok' },
    });
  },
);

it('gives the uninterrupted result after 5 SIGKILLs', async () => {
  expect(await run('kills.js', ['5'])).toMatchObject({ code: 0, stdout: expect.stringMatching(/^5 kills/) });
});
