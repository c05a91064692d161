// The app under test. Its query string chooses what is odd about it.
import { from, Subject } from 'rxjs';
import { aggregate, count, createJob, distinctCount, keyBy, reduce } from 'tidemark';
import { deliver, earlyTrigger, groupRows, post, toTable } from 'tidemark';
import { tumbling, windowBy, withWatermark } from 'tidemark';

class Money {
  cents = 5;
}

const query = new URLSearchParams(location.search);
const options = {
  checkpointEvery: '1h',
  codec: { Money: { type: Money, encode: () => 0, decode: () => new Money() } },
};
const job = createJob('shop', options);
if (query.has('twin')) createJob('shop', options);
createJob('unused');

const word$ = new Subject();
const words = job.source('words', word$).pipe(withWatermark({ timestamp: (e) => e.ts, advanceAfter: '1s' }));
const byWord = words.pipe(keyBy((e) => e.word));
const write = (id, text) => document.getElementById(id).append(`${text};`);

byWord
  .pipe(aggregate(count(), { id: 'totals' }))
  .subscribe(({ key, value }) => write('totals', `${key}=${value}`));
byWord
  .pipe(windowBy(tumbling('1m'), count(), { id: 'minutes' }))
  .subscribe(({ key, value }) => write('minutes', `${key}=${value}`));
words
  .pipe(
    keyBy(() => 'all'),
    aggregate(
      distinctCount((e) => e.word),
      { id: 'distinct' },
    ),
  )
  .subscribe();

const lines = ['a', 'b', 'c']
  .slice(0, Number(query.get('lines')))
  .map((value, index) => ({ value, offset: index + 1 }));
for (const [id, read] of Object.entries({ list: (items) => items, observable: from })) {
  job
    .replayable(id, (after = 0) => read(lines.slice(after)))
    .pipe(
      keyBy(() => 'all'),
      reduce((a, b) => a + b, { id: `${id}-text` }),
    )
    .subscribe(({ value }) => write(id, value));
}

const entry$ = new Subject();
job
  .source('entries', entry$)
  .pipe(
    keyBy((e) => e.key),
    reduce((_, last) => last, { id: 'last' }),
  )
  .subscribe({ error() {} });

if (query.has('tables')) {
  const stock$ = job.source('stock', entry$).pipe(
    keyBy((e) => e.key),
    toTable({ id: 'stock' }),
  );
  stock$.pipe(groupRows((e) => e.shelf, count(), { id: 'shelves' })).subscribe();
}

const senders = {
  post: post('/results'),
  beacon: (batch) => navigator.sendBeacon('/results?by=beacon', JSON.stringify(batch)),
};
if (query.has('send')) {
  byWord
    .pipe(
      windowBy(tumbling('1h'), count(), { id: 'hours', trigger: earlyTrigger('1h') }),
      deliver({ id: 'upload', send: senders[query.get('send')], atUnload: true, onError() {} }),
    )
    .subscribe();
}

const say = (word) => word$.next({ word, ts: Date.now() });
Object.assign(globalThis, { say, keep: (entry) => entry$.next(entry), Money });
if (query.has('greet')) say('hello');
