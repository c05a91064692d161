// The job under test. The query string of its page, which it has as its name, chooses what is odd about it.
import { interval } from 'rxjs';
import { aggregate, combine, count, deliver, keyBy, post, reduce, sum, toDeltas } from 'tidemark';
import { serveJob } from 'tidemark/worker';

const query = new URLSearchParams(self.name);

/** Blocks the thread until the test releases it. */
function block() {
  const request = new XMLHttpRequest();
  request.open('GET', '/hold', false);
  request.send();
}

function numberOf({ n, isSlow }) {
  if (n === 'poison') throw new RangeError('no number');
  if (isSlow) block();
  return n;
}

function pipelines({ events }, job) {
  const byKey = events.pipe(keyBy((e) => e.key));
  const views = {
    // With the count, the sum of distinct numbers tells a lost event from a repeated one.
    totals: byKey.pipe(
      aggregate(combine({ count: count(), sum: sum(numberOf) }), { id: 'totals' }),
      toDeltas({ id: 'rows' }),
    ),
    last: byKey.pipe(reduce((_, last) => last, { id: 'last' })),
  };
  if (query.has('feed'))
    views.feed = job.source('feed', interval(10), { scope: 'job' }).pipe(
      keyBy(() => 'all'),
      aggregate(count(), { id: 'ticks' }),
    );
  if (query.has('send')) views.sent = views.last.pipe(deliver({ id: 'up', send: post('/results') }));
  return views;
}

addEventListener('message', ({ data }) => data === 'block' && block());
if (query.has('throws')) throw new Error('a typo');
if (query.has('held')) await fetch('/hold');
serveJob(pipelines, {
  tabs: query.get('tabs') ?? 'separate',
  checkpointEvery: Number(query.get('every') ?? 3_600_000),
});
