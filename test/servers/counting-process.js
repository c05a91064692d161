// One of several processes that count the same hot keys. It prints each answer, and ends once its input is counted.
import { lastValueFrom, tap } from 'rxjs';
import { createJob, keyBy, sharedTrailing, withWatermark } from 'tidemark';
import { igniteBuckets } from 'tidemark/ignite';
import { fileStore } from 'tidemark/node';
import { redisBuckets } from 'tidemark/redis';
import { METRICS, paymentsOf } from './payments.js';

const { url, id, folder, sender, length } = JSON.parse(process.argv[2]);
const buckets = url.startsWith('redis') ? redisBuckets({ url }) : igniteBuckets({ url });
const job = createJob(`sender ${sender}`, { store: fileStore(folder), checkpointEvery: 150 });

async function* read(after = -1) {
  for (const [offset, value] of paymentsOf(sender, length).entries()) {
    if (offset <= after) continue;
    if (offset % 10 === 0) await new Promise((resolve) => setTimeout(resolve, 5));
    yield { offset, value };
  }
}

await lastValueFrom(
  job.replayable('payments', read, { onEnd: 'flush' }).pipe(
    withWatermark({ timestamp: (payment) => payment.ts, maxDelay: '1h' }),
    keyBy((payment) => payment.card),
    sharedTrailing(buckets, METRICS, { id, identify: (payment) => payment.id }),
    tap(({ event, value }) => console.log(JSON.stringify([event.id, value]))),
  ),
  { defaultValue: undefined },
);
await job.close();
