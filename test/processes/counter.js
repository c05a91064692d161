// Counts one event in the folder that it is given, prints the total, and with "stay" keeps the job open.
import { concat, NEVER, of } from 'rxjs';
import { aggregate, count, createJob, keyBy } from 'tidemark';
import { fileStore } from 'tidemark/node';

const [folder, mode] = process.argv.slice(2);
const job = createJob('visits', { store: fileStore(folder) });
job
  .source('events', concat(of('a'), NEVER))
  .pipe(
    keyBy((key) => key),
    aggregate(count(), { id: 'totals' }),
  )
  .subscribe({ error: ({ code, message }) => console.error(code, message) });

await job.ready;
if (mode === 'stay') await job.checkpoint();
console.log('total', job.get('totals', 'a'));
// It is as unresponsive as the holder of a lock can be.
if (mode === 'stay') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
