// One job for each input, with the idea of time that suits it. Nothing starts until a view is subscribed.
import { auditTime, combineLatest, concatMap, type Observable } from 'rxjs';
import { createJob, type Job, ndjsonBlob, type Replayed, withWatermark } from 'tidemark';
import { HOUR, MINUTE, type ShopEvent } from './events.js';
import type { Log } from './inputs/log.js';
import { dashboard, type DashboardOptions, type Figures } from './pipelines.js';

export type Input = 'feed' | 'clicks' | 'file';

/** What a job gives the dashboard. */
export type Source = { event$: Observable<ShopEvent> } & Omit<DashboardOptions, 'orderState$'>;

export const jobOf = (input: Input): Job => createJob(input, { tabs: 'shared' });

const timestamp = (e: ShopEvent): number => e.ts;

/** Live: the clock moves time on between clicks, and every tab hands in its own. */
export function fromClicks(job: Job, click$: Observable<ShopEvent>): Source {
  const event$ = job
    .source('clicks', click$, { scope: 'tab' })
    .pipe(withWatermark({ timestamp, maxDelay: '1s', advanceAfter: '500ms' }));
  return { event$, step: MINUTE, span: HOUR };
}

/** Replayable: after a reload or a crash it goes on from the offset in the last checkpoint. */
export function fromFeed(
  job: Job,
  play: (after?: number) => Observable<Replayed<ShopEvent, number>>,
): Source {
  const feed$ = job.replayable('feed', play);
  return {
    event$: feed$.pipe(withWatermark({ timestamp, maxDelay: '10s' })),
    settled$: feed$.pipe(withWatermark({ id: 'settled', timestamp, maxDelay: '2m' })),
    step: MINUTE,
    span: HOUR,
  };
}

/** Replayable too, and in order of time. The file's end closes every window. */
export function fromLog(job: Job, { events, step }: Log): Source {
  const event$ = job
    .replayable('file', ndjsonBlob<ShopEvent>(events), { onEnd: 'flush' })
    .pipe(withWatermark({ timestamp, maxAhead: Infinity }));
  return { event$, step };
}

/** Gives figures only once they are saved, so that neither a reload nor a crash takes any back. */
export function figuresOf(job: Job, source: Source, orderState$: Observable<string>): Observable<Figures> {
  return combineLatest(dashboard(source.event$, { ...source, orderState$ })).pipe(
    auditTime(200),
    concatMap(async (figures) => {
      await job.checkpoint().catch(() => {}); // The job goes on in memory, and its status says why.
      return figures;
    }),
  );
}
