import { combineLatest, endWith, isObservable, map, type Observable, of, startWith, takeWhile } from 'rxjs';

/** An option's value, or an Observable of its values. `undefined` is the default, which holds until the first. */
export type Live<T> = T | undefined | Observable<T | undefined>;

export const isLive = (option: unknown): boolean => isObservable(option);

/** Projects the latest rows with the latest options, whichever has changed, for as long as there are rows. */
export function withLiveOptions<Rows extends object, R>(
  rows$: Observable<Rows>,
  options: readonly unknown[],
  project: (rows: Rows, options: unknown[]) => R,
): Observable<R> {
  const options$ = options.map((option) =>
    isObservable(option) ? option.pipe(startWith(undefined)) : of(option),
  );
  // The options come first, since the rows may be there at once.
  return combineLatest([combineLatest(options$), rows$.pipe(endWith(undefined))]).pipe(
    takeWhile(([, rows]) => !!rows),
    map(([latest, rows]) => project(rows as Rows, latest)),
  );
}
