// Adds up the numbers from 1 to `length` in a job on Redis, and prints its progress.
import { setTimeout as sleep } from 'node:timers/promises';
import { aggregate, createJob, keyBy, sum } from 'tidemark';
import { redisStore } from 'tidemark/redis';

const { url, name, length, pause = 10 } = JSON.parse(process.argv[2]);
const say = (line) => console.log(JSON.stringify(line));
const job = createJob(name, {
  store: redisStore({ url, lease: '3s' }),
  checkpointEvery: 20,
  onStoreFailure: 'wait',
});

async function* read(after = 0) {
  say({ from: after });
  for (let number = after + 1; number <= length; number++) {
    if (number % 10 === 0) await sleep(pause);
    yield { offset: number, value: number };
  }
}

job.status$.subscribe(({ phase, lastCheckpoint }) => say({ phase, isSaved: lastCheckpoint !== undefined }));
job
  .replayable('numbers', read)
  .pipe(
    keyBy(() => 'all'),
    aggregate(sum(Number), { id: 'total' }),
  )
  .subscribe({
    error: ({ code }) => say({ error: code }),
    async complete() {
      await job.checkpoint();
      say({ total: job.get('total', 'all') });
      await job.close();
    },
  });
