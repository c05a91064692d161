// The pipelines and the input of the runs with many keys.
import { aggregate, count, keyBy, session, sum, trailing, tumbling, windowBy, withWatermark } from 'tidemark';

/** 128 MB in all. `--max-old-space-size=128` would allow Node 24 a further 192 MB for new objects. */
export const SMALL_HEAP = ['--max-heap-size=128', '--max-semi-space-size=16'];

const amount = sum((event) => event.amount);

export const WORKLOADS = {
  aggregate: () => aggregate(amount, { id: 'state' }),
  tumbling: () => windowBy(tumbling('1d'), amount, { id: 'state' }),
  sessions: () => windowBy(session('1d'), amount, { id: 'state' }),
  trailing: () =>
    trailing({ tries: { span: '1d', of: count() }, spend: { span: '7d', of: amount } }, { id: 'state' }),
};

/** A prime, so that the keys come in an order that is far from the disk's. */
const STRIDE = 1_000_003;

export const keyAt = (offset, keys) => `user-${(offset * STRIDE) % keys}`;

/** The events from an offset on, by key. */
export function paymentsOf(job, { keys, events, onEnd }) {
  function* replay(after = -1) {
    for (let offset = after + 1; offset < events; offset++)
      yield { offset, value: { user: keyAt(offset, keys), time: offset, amount: 1 + (offset % 7) } };
  }
  return job.replayable('payments', replay, { onEnd }).pipe(
    withWatermark({ timestamp: (event) => event.time }),
    keyBy((event) => event.user),
  );
}
