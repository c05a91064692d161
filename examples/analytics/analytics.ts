import { Subject } from 'rxjs';
import {
  count,
  createJob,
  deliver,
  earlyTrigger,
  keyBy,
  post,
  session,
  tumbling,
  union,
  windowBy,
  withProcessingTime,
} from 'tidemark';

/** Events are stored, so they are plain data: a name, and not the DOM event. */
export interface Action {
  type: 'view' | 'click';
  name: string;
}

/** Counts one visitor's page views, clicks and visits. Nothing is stored or sent before this is called. */
export function startAnalytics(visitor: string) {
  // All tabs feed one job, so that a visit in two of them is one visit.
  const job = createJob('analytics', { tabs: 'shared' });
  const action$ = new Subject<Action>();
  const timed$ = job.source('actions', action$, { scope: 'tab' }).pipe(withProcessingTime());

  // Most visitors never come back to see a window close, so each says early how far it has got.
  const trigger = earlyTrigger('30s');
  const hourly$ = timed$.pipe(
    keyBy(({ type, name }) => [visitor, type, name]),
    windowBy(tumbling('1h'), count(), { id: 'hourly', trigger }),
  );
  const visit$ = timed$.pipe(
    keyBy(() => [visitor, 'visit', '']),
    windowBy(session('30m'), count(), { id: 'visits', trigger }),
  );

  // With `atUnload`, hiding or leaving the page fires those triggers and sends at once.
  union(hourly$, visit$)
    .pipe(deliver({ id: 'upload', send: post('/results'), atUnload: true }))
    .subscribe();

  return {
    status$: job.status$,
    track: (action: Action) => action$.next(action),
    /** Stops, and erases the visitor here and on the server. */
    async erase() {
      await job.destroy();
      const reply = await fetch(`/results?visitor=${encodeURIComponent(visitor)}`, { method: 'DELETE' });
      if (!reply.ok) throw new Error(`The receiver answered ${reply.status}.`);
    },
  };
}
