import { isObservable, map, Observable } from 'rxjs';
import { listen } from './stream.js';

/** An option's value, or an Observable of its values. `undefined` is the default, which holds until the first. */
export type Live<T> = T | undefined | Observable<T | undefined>;

export const isLive = (option: unknown): boolean => isObservable(option);

/** Projects the latest rows with the latest options, whichever has changed, for as long as there are rows. */
export function withLiveOptions<Rows extends object, R>(
  rows$: Observable<Rows>,
  options: readonly unknown[],
  project: (rows: Rows, options: unknown[]) => R,
): Observable<R> {
  // Not by `combineLatest`, which would bring much of RxJS to every page that has a view.
  return new Observable<[Rows, unknown[]]>((subscriber) => {
    const latest = options.map((option) => (isLive(option) ? undefined : option));
    let rows: Rows | undefined;
    const follow = <T>(source: Observable<T>, note: (value: T) => void, complete = (): void => {}): void =>
      listen<T>(subscriber, (inner) => source.subscribe(inner), {
        next(value) {
          note(value);
          if (rows) subscriber.next([rows, latest]);
        },
        error: (error) => subscriber.error(error),
        complete,
      });

    // The options come first, since the rows may be there at once.
    for (const [index, option] of options.entries())
      if (isObservable(option)) follow(option, (value) => (latest[index] = value));
    follow(
      rows$,
      (value) => (rows = value),
      () => subscriber.complete(),
    );
  }).pipe(map((both) => project(...both)));
}
