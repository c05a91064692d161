// One job for each input, with the idea of time that suits it. Nothing starts until a view is subscribed.
import { mergeMap } from 'rxjs';
import { createJob, keyBy, toView, withWatermark } from 'tidemark';
import { closeOfMinute } from './events.js';
import { click$ } from './inputs/clicks.js';
import { playFeed } from './inputs/feed.js';
import { readUpload } from './inputs/upload.js';
import { dashboard } from './pipelines.js';

/** Live: the clock moves time on between clicks, and every tab hands in its own. */
export function clicksJob() {
  const job = createJob('clicks', { tabs: 'shared' });
  const event$ = job
    .source('clicks', click$, { scope: 'tab' })
    .pipe(withWatermark({ timestamp: (e) => e.ts, maxDelay: '1s', advanceAfter: '500ms' }));
  return { job, views: dashboard(event$, '1s', '1h') };
}

/** Replayable: after a reload or a crash it goes on from the offset in the last checkpoint. */
export function feedJob() {
  const job = createJob('feed', { tabs: 'shared' });
  const event$ = job
    .replayable('feed', playFeed)
    .pipe(withWatermark({ timestamp: (e) => e.ts, maxDelay: '10s' }));
  return { job, views: dashboard(event$, '10s', '1h') };
}

/** Replayable too. The file's end closes its last minute, and there time stands still. */
export function fileJob() {
  const job = createJob('file', { tabs: 'shared' });
  const reading$ = job.replayable('file', readUpload);
  const event$ = reading$.pipe(
    withWatermark({
      timestamp: ({ event }) => event?.ts ?? 0,
      generator: { onEvent: ({ event }, { newest }) => (event ? newest - 10_001 : closeOfMinute(newest)) },
    }),
    mergeMap(({ event }) => (event ? [event] : [])),
  );
  const progress$ = reading$.pipe(
    keyBy(() => null),
    toView({ id: 'progress' }),
  );
  return { job, views: dashboard(event$, '1m', '1d'), progress$ };
}
