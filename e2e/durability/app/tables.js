// A live table in shared tabs, with a ranking and deltas.
import { BehaviorSubject, Subject } from 'rxjs';
import { createJob, toDeltas, topRows, toTable, toView } from 'tidemark';

const job = createJob('tables', { tabs: 'shared' });
const [row$, limit$] = [new Subject(), new BehaviorSubject(undefined)];
const table$ = job.source('rows', row$, { scope: 'tab' }).pipe(toTable({ id: 'scores' }));
const delta$ = table$.pipe(toDeltas({ id: 'deltas' }));

const app = (globalThis.app = {
  job,
  set: (key, value) => row$.next({ key, value }),
  limit: (limit) => limit$.next(limit),
  /** Subscribes to the deltas, and lists them in the field `name`. */
  listen(name) {
    app[name] = [];
    delta$.subscribe((changes) =>
      app[name].push(...changes.map(({ key, before, after }) => `${key}: ${before} to ${after}`)),
    );
  },
});
app.listen('changes');
table$
  .pipe(
    topRows(3, (a, b) => b - a, { id: 'top' }),
    toView({ id: 'board', limit: limit$ }),
  )
  .subscribe((rows) => (app.board = rows.map(({ key }) => key).join(' ')));
