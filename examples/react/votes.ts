import { Subject } from 'rxjs';
import { aggregate, count, createJob, keyBy, toView } from 'tidemark';

// The job and its pipeline are built once, outside any component. They do nothing until one subscribes,
// so a server can import this module.
const job = createJob('votes');
const vote$ = new Subject<string>();

/** Counts only while `tally$` has a subscriber. */
export function vote(fruit: string): void {
  vote$.next(fruit);
}

export const tally$ = job.source('votes', vote$).pipe(
  keyBy((fruit) => fruit),
  aggregate(count(), { id: 'totals' }),
  toView({ id: 'tally', orderBy: (a, b) => b.value - a.value }),
);
