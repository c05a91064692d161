import { cpSync, readdirSync, readFileSync } from 'node:fs';
import * as tidemark from 'tidemark';
import { fileStore } from 'tidemark/node';
import { beforeEach, expect, it, onTestFinished, vi } from 'vitest';
import { statusOf, storedText, temporaryFolder } from '../support/jobs.js';
import { EVENTS, FIXTURES, folderOf, IN_INBOX, IN_LOG, NOW, startJob, VALUES } from './job.js';

const read = (path, base = import.meta.url) => readFileSync(new URL(path, base), 'utf8');

beforeEach(() => void vi.useFakeTimers({ now: NOW }));

function openFixture(fixture = '1') {
  const folder = temporaryFolder();
  cpSync(folderOf(fixture), folder, { recursive: true });
  const life = startJob(fileStore(folder), fixture);
  onTestFinished(() => life.job.close());
  return life;
}

/** Runs a job through the rest of the input, an hour of wall time, and a flush. */
async function finish({ job, outputs, errors, release, push, end }) {
  push(IN_INBOX);
  await job.checkpoint();
  release();
  await job.drain();
  await vi.advanceTimersByTimeAsync(3_600_000);
  end();
  await job.drain();
  expect(errors).toEqual([]);
  return { ...outputs, toView: outputs.toView.slice(-1), values: [] };
}

async function runFrom(first, fixture) {
  vi.setSystemTime(NOW);
  const life = startJob(tidemark.memoryStore(), fixture);
  life.push(first, IN_LOG);
  await life.job.checkpoint();
  for (const results of Object.values(life.outputs)) results.length = 0;
  life.push(IN_LOG, IN_INBOX);
  return finish(life);
}

it.each(Object.keys(FIXTURES))(
  'goes on from the fixture %s exactly as a run that was never stopped',
  async (fixture) => {
    const life = openFixture(fixture);
    const [restored, uninterrupted, stateless] = [
      await finish(life),
      await runFrom(0, fixture),
      await runFrom(IN_LOG, fixture),
    ];
    expect(restored).toStrictEqual(uninterrupted);
    // Or else the comparison would say nothing about that step's state.
    for (const id of life.ids.map((step) => (step === 'deliver' ? 'received' : step)))
      expect.soft(stateless[id], id).not.toEqual(uninterrupted[id]);
  },
);

it('goes on to release 2, back to 1 and on to 2 again', async () => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const folder = temporaryFolder();
  cpSync(folderOf('1'), folder, { recursive: true });
  const store = fileStore(folder);
  const first = { onNewer: 'fork' };
  const second = { version: 2, migrate: (value, { id }) => (id === 'count' ? value + 1000 : value) };
  async function run(options, from, to) {
    const { job, push, errors } = startJob(store, '1', options);
    push(from, to);
    await job.close();
    return errors[0]?.code ?? job.get('count', 'a');
  }
  const counted = (to) => EVENTS.slice(0, to).filter(({ key }) => key === 'a').length;

  expect(await run(second, IN_INBOX, IN_INBOX)).toBe(1000 + counted(IN_INBOX));
  const newer = await storedText(store);
  expect([await run({}, 0, 3), await storedText(store)]).toEqual(['STORE_NEWER', newer]);
  expect([await run(first, 0, 3), await run(first, 3, 6)]).toEqual([counted(3), counted(6)]);

  const life = startJob(store, '1', second);
  onTestFinished(() => life.job.close());
  const { count, received, toView, ...outputs } = await finish(life);
  const uninterrupted = await runFrom(0);
  expect(life.job.get('count', 'a')).toBe(1000 + counted(EVENTS.length));
  expect([count.at(-1).value, received, toView]).toStrictEqual([
    1000 + uninterrupted.count.at(-1).value,
    uninterrupted.received,
    uninterrupted.toView,
  ]);
  // What the inbox's events gave has been emitted by the first run of release 2.
  for (const [id, results] of Object.entries(outputs))
    expect(results.slice(-1), id).toStrictEqual(uninterrupted[id].slice(-1));
});

it('has every kind of value, the offset of a source, and what was set aside', async () => {
  const { job, outputs } = openFixture();
  await job.checkpoint();
  expect(VALUES.map((_, offset) => job.get('values', offset).value)).toStrictEqual(VALUES);
  expect(outputs.values).toEqual([]);
  expect(statusOf(job).errors).toMatchObject([{ code: 'INBOX_SET_ASIDE', cause: ['set aside'] }]);
});

it('has every kind of chunk and operation', () => {
  const log = read(
    readdirSync(folderOf(1)).find((name) => name.endsWith('.log')),
    folderOf(1),
  );
  const chunks = [...log.matchAll(/^tidemark 1 \d+ (\w+) (.*)$/gm)];
  const operations = chunks.flatMap((chunk) => JSON.parse(chunk[2]).map((group) => group[2]));
  expect(new Set(chunks.map((chunk) => chunk[1]))).toEqual(new Set(['more', 'last']));
  expect(new Set(operations)).toEqual(new Set(['set', 'append', 'patch', 'delete', 'drop']));
});

it('uses every export but those that keep no state', () => {
  const code = read('job.js') + read('../support/operators.js') + read('../support/table-operators.js');
  const unused = Object.keys(tidemark).filter((name) => !new RegExp(`\\b${name}\\(`).test(code));
  expect(unused.toSorted()).toEqual([
    'TidemarkError',
    'exportSketch',
    'filtering',
    'fromDebezium',
    'keepTime',
    'lateEvents',
    'memoryStore',
    'mergeSketches',
    'ndjsonBlob',
    'post',
    'responder',
    'sharedTrailing',
    'toWatermarks',
    'union',
  ]);
});
