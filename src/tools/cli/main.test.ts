import { appendFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { Subject } from 'rxjs';
import { createJob, deliver, keyBy, memoryStore, reduce } from 'tidemark';
import { fileStore } from 'tidemark/node';
import { expect, it, onTestFinished } from 'vitest';
import { cli, filesOf } from '../../../test/support/cli.js';
import { countingJob, numbered, temporaryFolder } from '../../../test/support/jobs.js';
import { main } from './main.js';

async function stored(folder, name = 'test') {
  const run = countingJob(fileStore(folder), { name });
  onTestFinished(() => run.job.close());
  run.push('a@1', 'b@2', 'a@12');
  await run.job.checkpoint();
  return run;
}

const logIn = (folder) =>
  join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.log')),
  );

async function totalsIn(snapshot) {
  const { job } = countingJob(memoryStore());
  await job.import(snapshot);
  const totals = [job.get('totals', 'a'), job.get('totals', 'b')];
  await job.close();
  return totals;
}

it('reports on a running job, exports what imports, and touches no file', async () => {
  const folder = temporaryFolder();
  const { job, push } = await stored(folder, 'my-shop');
  push('a@13');
  await job.checkpoint();
  const before = filesOf(folder);

  expect(await cli('inspect', folder)).toEqual({
    code: 0,
    err: '',
    out: expect.stringMatching(
      /^Job "my-shop", in .*\nevents +4 +12 .*\nwindows +2 +12 +0 +- +windowBy tumbling\(10\)\n$/s,
    ),
  });
  const [report] = JSON.parse((await cli('inspect', folder, '--json')).out).jobs;
  expect(report).toMatchObject({
    name: 'my-shop',
    store: 'file',
    sources: [{ id: 'events', events: 4, watermark: 12 }],
  });
  expect(report.operators.map(({ id, entries }) => [id, entries])).toEqual(
    ['totals', 'windows'].map((id) => [id, job.status.operators[id].entries]),
  );
  const { out } = await cli('export', folder);
  expect(await totalsIn(out)).toEqual([3, 1]);
  expect(JSON.parse((await cli('export', folder, '--json')).out).snapshot).toBe(out);
  expect(filesOf(folder)).toEqual(before);
});

it('reads whole checkpoints while the job appends and compacts', async () => {
  const folder = temporaryFolder();
  const { job, push } = await stored(folder);
  let isWriting = true;
  const writing = (async () => {
    for (let round = 0; isWriting; round++) {
      push('a@12', 'b@12');
      // An export has the next checkpoint replace the file.
      if (round % 2) await job.export();
      await job.checkpoint();
    }
  })();
  const seen = new Set();
  while (seen.size < 10) {
    const [a, b] = await totalsIn((await cli('export', folder)).out);
    expect(a).toBe(b + 1);
    seen.add(a);
  }
  isWriting = false;
  await writing;
});

it('needs no codec for classes, counts unsent results, and prints no control character', async () => {
  class Money {
    constructor(cents) {
      this.cents = cents;
    }
  }
  const codec = {
    'Money "€"': { type: Money, encode: ({ cents }) => cents, decode: (cents) => new Money(cents) },
  };
  const id = 'sum\u001b[2J';
  function open(store) {
    const job = createJob('test', { store, codec });
    onTestFinished(() => job.close());
    job
      .replayable('file', numbered([new Money(2n), new Money(3n)]))
      .pipe(
        keyBy(() => 'all'),
        reduce((a, b) => new Money(a.cents + b.cents), { id }),
        deliver({ id: 'upload', send: () => new Subject() }),
      )
      .subscribe({ complete: () => ended.resolve() });
    const ended = {};
    return new Promise((resolve) => (ended.resolve = () => resolve(job)));
  }
  const folder = temporaryFolder();
  await (await open(fileStore(folder))).checkpoint();
  const { out } = await cli('inspect', folder);
  expect(out).toMatch(/\nfile +2 .* 1\n.*\nsum\\u001b\[2J +1 .*\nupload +2 +- +0 +2 +deliver/s);
  const other = await open(memoryStore());
  await other.reset();
  await other.import((await cli('export', folder)).out);
  expect(other.get(id, 'all')).toStrictEqual(new Money(5n));
});

it('lists several jobs, and exports the one that is named', async () => {
  const folder = temporaryFolder();
  await stored(folder, 'one');
  const { job, push } = await stored(folder, 'Köln: two');
  push('b@12');
  await job.checkpoint();
  const names = JSON.parse((await cli('inspect', folder, '--json')).out).jobs.map(({ name }) => name);
  expect(names).toEqual([expect.stringMatching(/^K_ln_two-/), 'one']);
  expect(await cli('export', folder)).toEqual({
    code: 2,
    out: '',
    err: expect.stringMatching(/several jobs.*"one".*--job/),
  });
  for (const name of ['Köln: two', names[0]])
    expect(await totalsIn((await cli('export', folder, '--job', name)).out)).toEqual([2, 2]);
  expect(await cli('inspect', folder, '--job', 'three')).toMatchObject({
    code: 2,
    err: expect.stringContaining('no job named "three"'),
  });
});

it('passes over a torn end, and names damage or a newer format without hiding other jobs', async () => {
  const folder = temporaryFolder();
  await (await stored(folder)).job.close();
  const log = logIn(folder);
  const whole = readFileSync(log, 'utf8');
  appendFileSync(log, 'tidemark 1 12');
  expect(await totalsIn((await cli('export', folder)).out)).toEqual([2, 1]);

  await stored(folder, 'whole');
  for (const [text, code] of [
    [whole.replace('totals', 'totalz'), 'STORE_DAMAGED'],
    ['', 'STORE_DAMAGED'],
    [whole.replace('tidemark 1', 'tidemark 9'), 'STORE_NEWER'],
  ]) {
    writeFileSync(log, text);
    const report = await cli('inspect', folder, '--json');
    expect([report.code, ...JSON.parse(report.out).jobs.map(({ error }) => error?.code)]).toEqual([
      1,
      code,
      undefined,
    ]);
    const exported = await cli('export', folder, '--job', 'test', '--json');
    expect([exported.code, exported.out, JSON.parse(exported.err).error.code]).toEqual([1, '', code]);
  }
});

it('warns that an export leaves out the inbox', async () => {
  const folder = temporaryFolder();
  await (await stored(folder)).job.close();
  await fileStore(folder)
    .inbox('test')
    .put(new Map([['1', 'events']]), false);
  expect(await cli('export', folder)).toMatchObject({
    code: 0,
    err: expect.stringContaining('not exported'),
  });
});

it('says what is wrong with a command or a folder', async () => {
  const folder = temporaryFolder();
  mkdirSync(join(folder, '.tidemark'));
  writeFileSync(join(folder, 'file'), '');
  for (const [args, text] of [
    [[], 'must be inspect or export'],
    [['show'], 'got "show"'],
    [['inspect', '--jsno'], '--jsno'],
    [['inspect', folder, 'shop'], 'Name a job with --job'],
    [['inspect', join(folder, 'absent')], 'there is no folder'],
    [['export', join(folder, 'file')], 'is a file'],
    [['export', folder], `holds no job. Try ${join(folder, '.tidemark')}`],
  ])
    expect(await cli(...(args as string[]))).toEqual({
      code: 2,
      out: '',
      err: expect.stringContaining(text),
    });
  expect(readdirSync(folder)).toEqual(['.tidemark', 'file']);
  expect(await cli('export', '--help')).toMatchObject({
    code: 0,
    out: expect.stringContaining('Exit codes'),
  });
});

it.each([
  ['EPIPE', 0],
  ['ENOSPC', 1],
])('ends on %s in its output with the code %i', async (code, expected) => {
  const folder = temporaryFolder();
  await stored(folder);
  const out = new Writable({
    write: (_, __, done) => setImmediate(done, Object.assign(new Error(code), { code })),
  });
  expect(await main(['export', folder], out, { write() {} })).toBe(expected);
});
