import { Subject } from 'rxjs';
import {
  aggregate,
  count,
  createJob,
  deliver,
  intervalJoin,
  keyBy,
  sum,
  toView,
  tumbling,
  windowBy,
  withWatermark,
} from 'tidemark';

/** A job with a fork, a join, and a receiver that never answers. It runs in a page or in Node. */
export function openShop(options) {
  const job = createJob('shop', { checkpointEvery: 100, ...options });
  const subjects = { orders: new Subject(), payments: new Subject() };
  const [order$, payment$] = Object.entries(subjects).map(([id, event$]) =>
    job.source(id, event$, { scope: 'tab' }).pipe(
      withWatermark({ timestamp: (e) => e.ts, maxDelay: '5s' }),
      keyBy((e) => e.user),
    ),
  );
  order$
    .pipe(
      windowBy(tumbling('1m'), count(), { id: 'per-minute', onLate() {} }),
      deliver({ id: 'upload', send: () => new Promise(() => {}) }),
    )
    .subscribe();
  order$
    .pipe(
      aggregate(
        sum((e) => e.amount),
        { id: 'spent' },
      ),
      toView({ id: 'board' }),
    )
    .subscribe();
  order$.pipe(intervalJoin(payment$, { lower: 0, upper: '10m' }, () => 1, { id: 'paid' })).subscribe();
  return { job, push: (source, user, ts = Date.now()) => subjects[source].next({ user, ts, amount: 5 }) };
}
