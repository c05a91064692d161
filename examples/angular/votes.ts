import { DestroyRef, inject, Injectable } from '@angular/core';
import { Subject } from 'rxjs';
import { aggregate, count, createJob, keyBy, session, toView, windowAll, withWatermark } from 'tidemark';

/** The job lives in a service, so that it outlasts the components that show it. */
@Injectable({ providedIn: 'root' })
export class Votes {
  readonly #job = createJob('votes');
  readonly #vote$ = new Subject<{ fruit: string; time: number }>();
  readonly #timed$ = this.#job
    .source('votes', this.#vote$)
    .pipe(withWatermark({ timestamp: (vote) => vote.time, advanceAfter: '2s' }));

  readonly ranking$ = this.#timed$.pipe(
    keyBy((vote) => vote.fruit),
    aggregate(count(), { id: 'totals' }),
    toView({ id: 'ranking', orderBy: (a, b) => b.value - a.value }),
  );

  /** A round ends after a minute without votes, by a timer. */
  readonly round$ = this.#timed$.pipe(windowAll(session('1m'), count(), { id: 'rounds' }));

  constructor() {
    inject(DestroyRef).onDestroy(() => void this.#job.close());
  }

  cast(fruit: string): void {
    this.#vote$.next({ fruit, time: Date.now() });
  }
}
