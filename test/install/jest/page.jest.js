// An app's job, which names no store or names IndexedDB, under jsdom.
const { Subject } = require('rxjs');
const { aggregate, count, createJob, keyBy } = require('tidemark');
const { indexedDbStore } = require('tidemark/indexeddb');

jest.setTimeout(60_000);

async function visit(options) {
  const job = createJob('app', options);
  const click$ = new Subject();
  job
    .source('clicks', click$)
    .pipe(keyBy(String), aggregate(count(), { id: 'totals' }))
    .subscribe();
  click$.next('buy');
  await job.close();
  return job.get('totals', 'buy');
}

test('runs where these globals are missing, and adds none', async () => {
  await visit({ store: require('tidemark').memoryStore() });
  expect([typeof MessageChannel, typeof structuredClone, typeof indexedDB]).toEqual(
    Array(3).fill('undefined'),
  );
});

test('keeps the default store in memory, from one job to the next', async () => {
  expect([await visit(), await visit()]).toEqual([1, 2]);
  expect(require('node:fs').existsSync('.tidemark')).toBe(false);
});

test('runs on fake-indexeddb', async () => {
  // That package needs it. The store gives it only strings.
  globalThis.structuredClone = (text) => text;
  require('fake-indexeddb/auto');
  const options = { store: indexedDbStore() };
  expect([await visit(options), await visit(options)]).toEqual([1, 2]);
});
