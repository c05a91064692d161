// The process that is killed. It sends its parent an empty batch as it starts, and then its results.
import { lastValueFrom, merge } from 'rxjs';
import * as t from 'tidemark';
import { rocksDbStore } from 'tidemark/rocksdb';
import { paymentsOf } from './workloads.js';

const [folder] = process.argv.slice(2);
const store = folder ? rocksDbStore(folder, { cache: 200 }) : t.memoryStore();
const job = t.createJob('kills', { store, checkpointEvery: 30 });
const payment$ = paymentsOf(job, { keys: 700, events: 4000, onEnd: 'flush' });
const spend = t.sum((event) => event.amount);
const steps = [
  t.aggregate(spend, { id: 'totals', ttl: 1000 }),
  t.windowBy(t.tumbling(1000), spend, { id: 'seconds' }),
  t.windowBy(t.session(650), spend, { id: 'sessions' }),
  t.trailing({ spend: { span: 2000, of: spend } }, { id: 'recent' }),
];

const send = (batch) => new Promise((resolve) => process.send(batch, () => resolve()));
await send([]);
const delivered = steps.map((step, index) => payment$.pipe(step, t.deliver({ id: `send ${index}`, send })));
await lastValueFrom(merge(...delivered), { defaultValue: undefined });
await job.drain();
await job.close();
process.disconnect();
