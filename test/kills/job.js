// The process that is killed. It reads a web log, and delivers three kinds of result to its parent.
import { filter, lastValueFrom, merge } from 'rxjs';
import {
  aggregate,
  count,
  createJob,
  deliver,
  keyBy,
  session,
  tumbling,
  windowBy,
  withWatermark,
} from 'tidemark';
import { fileStore, ndjsonFile } from 'tidemark/node';
import { isPageView } from '../support/data.js';

const [log, folder] = process.argv.slice(2);
const job = createJob('kills', { store: fileStore(folder), checkpointEvery: 2 });
const request$ = job
  .replayable('log', ndjsonFile(log), { onEnd: 'flush' })
  .pipe(withWatermark({ timestamp: (request) => request.ts }));
const view$ = request$.pipe(
  filter(isPageView),
  keyBy((request) => request.path),
);

const results = {
  minutes: view$.pipe(windowBy(tumbling('1m'), count(), { id: 'minutes' })),
  totals: view$.pipe(aggregate(count(), { id: 'totals' })),
  sessions: request$.pipe(
    keyBy((request) => request.visitor),
    windowBy(session('30m'), count(), { id: 'sessions' }),
  ),
};

const replies = new Map();
process.on('message', (topic) => replies.get(topic)());
const sendAs = (topic) => (batch) =>
  new Promise((resolve) => {
    replies.set(topic, resolve);
    process.send({ topic, batch });
  });

process.send('starting');
const delivered = Object.entries(results).map(([topic, result$]) =>
  result$.pipe(deliver({ id: `send ${topic}`, send: sendAs(topic) })),
);
await lastValueFrom(merge(...delivered), { defaultValue: undefined });
await job.drain();
await job.close();
process.disconnect();
