import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { describe, expect, it } from 'vitest';
import { temporaryFolder } from '../support/jobs.js';
import { startNode } from '../support/processes.js';

const start = (script, args, options) => startNode(new URL(script, import.meta.url), args, options);

it.each([[[]], [['--conditions=browser']]])(
  'lets a server import and build with no throw, timer or file (case 9): %j',
  async (flags) => {
    const cwd = temporaryFolder();
    expect(await start('server-import.js', [], { cwd, flags }).ended).toEqual({
      code: 0,
      stdout: 'built\n',
      stderr: '',
    });
    expect(readdirSync(cwd)).toEqual([]);
  },
);

it('lets a process that never closes its job save and exit', async () => {
  const folder = temporaryFolder();
  for (const total of [1, 2])
    expect(await start('counter.js', [folder]).ended).toEqual({
      code: 0,
      stdout: `total ${total}\n`,
      stderr: '',
    });
});

it('holds a source back while the receiver is down, and so delivers 300 MB in a heap of 256', async () => {
  const options = { flags: ['--max-old-space-size=256'] };
  const { stdout } = await start('large-results.js', [temporaryFolder(), '3000'], options).ended;
  expect(JSON.parse(stdout)).toEqual({ received: 3000, isInOrder: true, readWhileDown: 160 });
});

describe('a job outlives a failing disk in bounded memory, and keeps its last checkpoint (case 8)', () => {
  /** Runs a command with a 1 MB file system on the folder, which no other process sees. */
  const onSmallDisk = (folder) => [
    'unshare',
    '-rm',
    'sh',
    '-c',
    'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"',
    folder,
  ];
  const canMount = spawnSync('unshare', [...onSmallDisk(tmpdir()).slice(1), 'true']).status === 0;

  async function survive(fault, cause, prefixFor = () => []) {
    const folder = temporaryFolder();
    const options = { flags: ['--expose-gc'], prefix: prefixFor(folder) };
    const { stdout, stderr } = await start('failing-disk.js', [folder, fault], options).ended;
    // One warning for each outage: the first job has two, and the second one.
    expect(stderr.trim().split('\n')).toEqual(Array(3).fill(expect.stringContaining(cause)));
    const { bytesPerEvent, ...seen } = JSON.parse(stdout);
    expect(seen).toEqual({
      failing: { total: 2, cause, errors: ['STORE_FAILED'] },
      mended: { total: 2002, errors: [] },
      closing: 'STORE_FAILED',
      restarted: { total: 2003, cause, errors: ['STORE_FAILED'] },
      last: { total: 2003, errors: [] },
    });
    expect(bytesPerEvent).toBeLessThan(2);
  }

  it.skipIf(!canMount)('when it is full', () => survive('full', 'ENOSPC', onSmallDisk));
  it.skipIf(process.platform === 'win32')('when it is read-only', () => survive('read-only', 'EACCES'));
});
