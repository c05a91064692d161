// Set OTHER_NODE to the path of another major version of Node to run the tests that need two.
import { spawnSync } from 'node:child_process';
import { renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileStore } from 'tidemark/node';
import { describe, expect, it } from 'vitest';
import { temporaryFolder } from '../support/jobs.js';
import { startNode } from '../support/processes.js';

const { OTHER_NODE } = process.env;

/** Prefixes for `startNode`. */
const onOtherNode = ['sh', '-c', 'shift && exec "$0" "$@"', OTHER_NODE];
const mounting = (what, folder) => ['unshare', '-rm', 'sh', '-c', `mount ${what} "$0" && exec "$@"`, folder];

const canMount =
  spawnSync('unshare', [...mounting('-t tmpfs tmpfs', tmpdir()).slice(1), 'true']).status === 0;

const start = (script, args, prefix) => startNode(new URL(script, import.meta.url), args, { prefix });

async function hold(folder, prefix, script = 'counter.js') {
  const holder = start(script, [folder, 'stay'], prefix);
  await holder.printed(/total 1|held/);
  return holder;
}

/** The total that one more process reaches, or the code that it is refused with. */
async function tryCounting(folder, prefix) {
  const { stdout, stderr } = await start('counter.js', [folder], prefix).ended;
  return stdout.trim() || stderr.split(' ')[0];
}

it('refuses a second process by name while the first is paused, and not once it is killed', async () => {
  const folder = temporaryFolder();
  const holder = await hold(folder);
  const refused = await start('counter.js', [folder]).ended;
  expect(refused).toMatchObject({ code: 1, stdout: '' });
  expect(refused.stderr).toContain(`STORE_LOCKED The job "visits" in ${folder} is open in another process`);
  await holder.kill();
  expect(await tryCounting(folder)).toBe('total 2');
});

it.skipIf(process.platform === 'win32')('follows a folder that is renamed', async () => {
  const parent = temporaryFolder();
  await hold(join(parent, 'before'));
  renameSync(join(parent, 'before'), join(parent, 'after'));
  expect(await tryCounting(join(parent, 'after'))).toBe('STORE_LOCKED');
});

it('locks a deleted folder again as it writes it anew', async () => {
  const folder = temporaryFolder();
  const log = await fileStore(folder).open('visits');
  await log.read();
  rmSync(folder, { recursive: true });
  await log.replace(['base']);
  expect(await tryCounting(folder)).toBe('STORE_LOCKED');
  await log.close();
});

describe.skipIf(!canMount)('among containers that share a network', () => {
  it('lets two volumes at one path run side by side', async () => {
    const folder = temporaryFolder();
    await hold(folder, mounting('-t tmpfs tmpfs', folder));
    expect(await tryCounting(folder, mounting('-t tmpfs tmpfs', folder))).toBe('total 1');
  });

  it('takes one volume at two paths for one', async () => {
    const [folder, alias] = [temporaryFolder(), temporaryFolder()];
    await hold(folder);
    expect(await tryCounting(alias, mounting(`--bind "${folder}"`, alias))).toBe('STORE_LOCKED');
  });
});

it.skipIf(!OTHER_NODE).each([
  [[], onOtherNode],
  [onOtherNode, []],
])('keeps two versions of Node apart, in order %#', async (first, second) => {
  const folder = temporaryFolder();
  await hold(folder, first);
  expect(await tryCounting(folder, second)).toBe('STORE_LOCKED');
});

it.runIf(process.platform === 'linux')(
  'excludes the lock of Tidemark 0.1, and is excluded by it',
  async () => {
    const folder = temporaryFolder();
    const old = await hold(folder, [], 'first-lock.js');
    expect(await tryCounting(folder)).toBe('STORE_LOCKED');
    await old.kill();
    await hold(folder);
    expect((await start('first-lock.js', [folder]).ended).stderr).toContain('EADDRINUSE');
  },
);
