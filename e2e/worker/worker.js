// The job under test. The query string of its page, which it has as its name, chooses what is odd about it.
import { interval, map } from 'rxjs';
import { aggregate, combine, count, deliver, keyBy, post, reduce, sum, toDeltas, toView } from 'tidemark';
import { tumbling, windowAll, withProcessingTime } from 'tidemark';
import { serveJob } from 'tidemark/worker';

const query = new URLSearchParams(self.name);

function numberOf({ n, block }) {
  if (n === 'poison') throw Object.assign(new RangeError('no number', { cause: () => {} }), { code: 'MINE' });
  for (const end = Date.now() + (block ?? 0); Date.now() < end;);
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
  if (query.has('arrivals'))
    views.arrivals = events.pipe(
      withProcessingTime(),
      windowAll(tumbling(1), count(), { id: 'ms' }),
      toView({ id: 'arrivals' }),
    );
  if (query.has('feed'))
    views.feed = job.source('feed', interval(1), { scope: 'job' }).pipe(
      keyBy(() => 'all'),
      aggregate(count(), { id: 'ticks' }),
    );
  if (query.has('send'))
    views.sent = views.last.pipe(
      deliver({ id: 'up', send: post('/results'), atUnload: query.has('atUnload') }),
    );
  views.functions = views.last.pipe(map(() => () => {}));
  return views;
}

if (query.has('throws')) throw new Error('a typo');
if (query.has('held')) await fetch('/hold');
serveJob(pipelines, {
  tabs: query.get('tabs') ?? 'separate',
  checkpointEvery: Number(query.get('every') ?? 3_600_000),
  version: Number(query.get('version') ?? 1),
});
