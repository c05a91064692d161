import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { sampleLog } from '../examples/log-job/sample.js';
import { hasData, isPageView, madeUpRequests, readEvents, toNdjson } from './support/data.js';
import { temporaryFolder } from './support/jobs.js';
import { startNode } from './support/processes.js';

/** The example, in a folder of its own, and a log there. */
function prepare(name = 'log.ndjson') {
  const cwd = temporaryFolder();
  const start = (...args) =>
    startNode(new URL('../examples/log-job/main.js', import.meta.url), args, { cwd });
  return { start, file: join(cwd, name) };
}

/** What the example should print. */
function bruteForce(requests) {
  const views = requests.filter(isPageView);
  const counts = {};
  for (const { ts, path } of views) {
    const cell = `${new Date(ts).toISOString().slice(0, 16)}Z\t${path}`;
    counts[cell] = (counts[cell] ?? 0) + 1;
  }
  const rows = Object.keys(counts)
    .sort()
    .map((cell) => cell.replace('\t', `\t${counts[cell]}\t`));
  const [total, windows] = [views, rows].map(({ length }) => length.toLocaleString('en'));
  return [...rows, `${total} page views in ${windows} windows\n`].join('\n');
}

/** Kills a run once it has saved these requests. They come through a pipe, which holds it there. */
async function interrupt({ start, file }, requests) {
  execFileSync('mkfifo', [file]);
  const run = start(file);
  const pipe = await open(file, 'w');
  await pipe.writeFile(gzipSync(toNdjson(requests)));
  await run.printed(new RegExp(`Read ${requests.length.toLocaleString('en')} requests`));
  await run.kill();
  await pipe.close();
  rmSync(file);
}

it('counts its sample when it is given no file', async () => {
  const stdout = bruteForce(Array.from(sampleLog(), ({ value }) => value));
  expect(await prepare().start().ended).toMatchObject({ code: 0, stdout });
});

it.each([[['--help']], [['a.ndjson', 'b.ndjson']]])('shows its usage for %j', async (args) => {
  expect(await prepare().start(...args).ended).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('Usage'),
  });
});

it('answers for the file as it is now, in any order of lines, however often it has run', async () => {
  const { start, file } = prepare();
  const requests = madeUpRequests(900);
  for (const content of [
    requests.slice(0, 500),
    requests.slice(0, 500),
    requests,
    requests.toReversed(),
    [],
  ]) {
    writeFileSync(file, toNdjson(content));
    expect(await start(file).ended).toMatchObject({ code: 0, stdout: bruteForce(content) });
  }
});

it('stops at a bad line, and goes on from there once that is mended', async () => {
  const { start, file } = prepare();
  const requests = madeUpRequests(20);
  writeFileSync(file, toNdjson(requests.slice(0, 10)));
  appendFileSync(file, '{"ts":\n');
  expect(await start(file).ended).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('line 11'),
  });
  writeFileSync(file, toNdjson(requests));
  expect(await start(file).ended).toEqual({
    code: 0,
    stdout: bruteForce(requests),
    stderr: expect.stringContaining('Resuming after 10 requests'),
  });
});

it('starts again if its saved state is damaged', async () => {
  const { start, file } = prepare();
  const requests = madeUpRequests(20);
  writeFileSync(file, `${toNdjson(requests)}stop here`);
  await start(file).ended;
  writeFileSync(file, toNdjson(requests));
  const folder = join(file, '../.tidemark');
  writeFileSync(join(folder, readdirSync(folder)[0]), 'nonsense');
  expect(await start(file).ended).toEqual({
    code: 0,
    stdout: bruteForce(requests),
    stderr: expect.stringContaining('STORE_DAMAGED'),
  });
});

it.each([
  [undefined, /no such file.*log\.ndjson/],
  ['{"ts":1e12,"device":"a"}', /needs a path and a status.*"device"/],
  ['{"path":"/","status":200}', /timestamp/],
  ['null', /timestamp/],
])('says in one line what is wrong with a file that holds %s', async (content, message) => {
  const { start, file } = prepare();
  if (content) writeFileSync(file, content);
  const { code, stdout, stderr } = await start(file).ended;
  expect([code, stdout, stderr.trim().split('\n')]).toEqual([1, '', [expect.stringMatching(message)]]);
});

describe.skipIf(process.platform === 'win32')('after a SIGKILL', () => {
  async function killAndResume(requests) {
    const example = prepare('log.ndjson.gz');
    await interrupt(example, requests.slice(0, 15_000));
    writeFileSync(example.file, gzipSync(toNdjson(requests)));
    const { stdout, stderr } = await example.start(example.file).ended;
    expect(stderr).toContain('Resuming after 15,000 requests');
    return stdout;
  }

  it('resumes, and prints what an uninterrupted run does', async () => {
    expect(await killAndResume(madeUpRequests(16_000))).toBe(bruteForce(madeUpRequests(16_000)));
  });

  it.skipIf(!hasData)('does so on the NASA log', async () => {
    const requests = readEvents('nasa-http');
    expect(await killAndResume(requests)).toBe(bruteForce(requests));
  });

  it('starts again if the file is another by now', async () => {
    const example = prepare('log.ndjson.gz');
    const requests = madeUpRequests(300);
    await interrupt(example, requests.slice(0, 100));
    writeFileSync(example.file, gzipSync(toNdjson(requests.slice(50))));
    expect(await example.start(example.file).ended).toMatchObject({
      code: 0,
      stdout: bruteForce(requests.slice(50)),
    });
  });
});

it.skipIf(!hasData)('counts the NASA page views, cell by cell', async () => {
  const { start, file } = prepare();
  const requests = readEvents('nasa-http');
  writeFileSync(file, toNdjson(requests));
  const { stdout } = await start(file).ended;
  expect(stdout).toBe(bruteForce(requests));
  expect(stdout).toContain('8,294 page views in 6,657 windows');
});
