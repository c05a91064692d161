// What a page ships with: short messages, and the code of replayable sources and migration in a script of its own.
import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { runInNewContext } from 'node:vm';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { bundle } from '../bench/bundle.js';

const PAGE = `
import { from, lastValueFrom, of, Subject, toArray } from 'rxjs';
import { aggregate, count, createJob, deliver, keyBy, memoryStore, tumbling, windowBy, withWatermark } from 'tidemark';

const all = (event$) => lastValueFrom(event$.pipe(toArray()));
const failure = (task) => Promise.resolve().then(task).catch(({ code, message }) => ({ code, message }));
const timed = (options) => withWatermark({ timestamp: (e) => e.ts, ...options });
const totals = (event$, id) => event$.pipe(keyBy(String), aggregate(count(), { id }));
const file = () => from(['a', 'a', 'b'].map((value, offset) => ({ value, offset })));
const store = memoryStore();
const job = createJob('page', { store });

/** Runs a release on the store, with a click for each key. Its pipeline comes at the start, or once the job runs. */
async function release(version, keys, isLate) {
  const job = createJob('releases', { store, version, migrate: (n, { part }) => (part === 'event' ? n : 10 * n) });
  const click$ = new Subject();
  const source$ = job.source('clicks', click$);
  const subscribe = () => totals(source$, 'n').subscribe({ error() {} });
  const outcome = await failure(async () => {
    if (isLate) await job.ready;
    subscribe();
    for (const key of keys) click$.next(key);
    await (isLate ? job.checkpoint() : job.ready);
    return job.get('n', 'a');
  });
  await job.close();
  return outcome.code ?? outcome;
}

async function upgrade(isLate) {
  const outcomes = [await release(1, ['a', 'a'], isLate), await release(1, ['a'], isLate), await release(2, ['a'], isLate)];
  return [...outcomes, (await store.inbox('releases').read()).size];
}

const scenes = {
  windows: () => {
    const trigger = { onElement: () => 'fire' };
    const keyed$ = of({ ts: 1 }, { ts: 9 }).pipe(timed(), keyBy(() => 'a'));
    return Promise.all([{}, { trigger }].map((options) => all(keyed$.pipe(windowBy(tumbling(10), count(), options)))));
  },
  errors: () => Promise.all([
    failure(() => tumbling('soon')),
    failure(() => totals(job.source('unused', of('click')), '')),
    failure(() => all(of({ ts: 'noon' }).pipe(timed()))),
    failure(() => all(job.source('s', of('click')).pipe(keyBy(String), windowBy(tumbling(10), count(), { id: 'w' })))),
  ]),
  async atStart() {
    totals(job.replayable('file', file), 'n').subscribe();
    await job.ready;
    return job.get('n', 'a');
  },
  upgrade: () => upgrade(false),
  lateUpgrade: () => upgrade(true),
  drain: () => failure(() => job.drain().then(() => ({ code: 'drained' }))),
  async delivery() {
    const sent = [];
    job.source('s', of('a')).pipe(deliver({ id: 'd', send: (batch) => void sent.push(batch[0].value) })).subscribe();
    await job.drain();
    return sent;
  },
  async later() {
    const click$ = new Subject();
    totals(job.source('clicks', click$), 'clicks').subscribe();
    await job.ready;
    const results = failure(() => all(totals(job.replayable('file', file), 'n')));
    await null;
    click$.next('c');
    await job.checkpoint();
    return [job.status.sources.file?.committed, job.get('clicks', 'c'), (await results).length ?? 'failed'];
  },
};
globalThis.window = new EventTarget();
scenes[process.argv[2]]().then((result) => console.log(JSON.stringify(result))).then(() => process.exit());
`;

let folder;
let built;

/** Runs a scene in a process of its own, which can fetch only these chunks. */
async function play(scene, chunks = built.chunks) {
  const site = await mkdtemp(join(folder, 'site-'));
  await mkdir(join(site, 'assets'));
  for (const { fileName, code } of chunks) await writeFile(join(site, fileName), code);
  const main = join(site, built.fetched[0].fileName);
  return JSON.parse((await promisify(execFile)(process.execPath, [main, scene])).stdout);
}

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'tidemark-production-'));
  await writeFile(join(folder, 'package.json'), '{ "type": "module" }');
  built = await bundle(PAGE);
}, 120_000);

afterAll(() => rm(folder, { recursive: true }));

it('runs both window engines with no further script', async () => {
  const [byDefault, triggered] = await play('windows', built.fetched);
  expect(byDefault).toEqual([{ key: 'a', window: { start: 0, end: 10 }, value: 2, timing: 'onTime' }]);
  expect(triggered.map(({ value }) => value)).toEqual([1, 2]);
});

it("keeps an error's code, id and offending value, and leaves out its cure", async () => {
  expect(await play('errors', built.fetched)).toEqual([
    { code: 'INVALID_OPTION', message: 'tumbling: size: INVALID_OPTION: "soon"' },
    { code: 'INVALID_OPTION', message: 'aggregate: id: INVALID_OPTION: ""' },
    { code: 'INVALID_TIMESTAMP', message: 'withWatermark: INVALID_TIMESTAMP: "noon": {ts: "noon"}' },
    { code: 'NO_TIME', message: 'windowBy "w": NO_TIME: {key: "click", value: "click"}' },
  ]);
  expect(built.fetched[0].code).not.toContain('Put withWatermark');
});

it('is ready only once a replayable source has been loaded and started', async () => {
  expect(await play('atStart')).toBe(2);
});

it('lets events and checkpoints wait for a replayable source that comes later', async () => {
  expect(await play('later')).toEqual([2, 1, 3]);
});

it('fails only that source if its script cannot be fetched', async () => {
  expect(await play('later', built.fetched)).toEqual([null, 1, 'failed']);
});

it.each(['upgrade', 'lateUpgrade'])('migrates before any event goes by: %s', async (scene) => {
  expect(await play(scene)).toEqual([2, 3, 31, 0]);
});

it.each(['upgrade', 'lateUpgrade'])(
  'needs that script only to migrate, and else keeps the events: %s',
  async (scene) => {
    expect(await play(scene, built.fetched)).toEqual([2, 3, 'LOAD_FAILED', 1]);
  },
);

it('fetches drain, unless deliver has brought it', async () => {
  expect(await play('drain')).toEqual({ code: 'drained' });
  expect(await play('drain', built.fetched)).toMatchObject({ code: 'LOAD_FAILED' });
  expect(await play('delivery', built.fetched)).toEqual(['a']);
});

it.each([
  ['esbuild minifies for browsers', { minify: true }, false],
  ['it does not minify', {}, true],
  ['nothing replaces process.env', { platform: 'neutral', minify: true }, true],
])('chooses the form of messages with no condition, where %s', async (_, options, isLong) => {
  const { outputFiles } = await build({
    stdin: {
      contents: "import { tumbling } from 'tidemark'; tumbling('soon');",
      resolveDir: import.meta.dirname,
    },
    bundle: true,
    write: false,
    format: 'iife',
    mainFields: ['module'],
    tsconfigRaw: {},
    ...options,
  });
  const [{ text }] = outputFiles;

  expect(text.includes('must be')).toBe(isLong);
  expect(() => runInNewContext(text)).toThrow(isLong ? 'size must be' : 'size: INVALID_OPTION: "soon"');
});
