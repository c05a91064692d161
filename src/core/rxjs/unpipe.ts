import { Observable } from 'rxjs';

interface Step<T> {
  readonly input: Observable<unknown>;
  /** Does to another Observable what was done to `input`. */
  apply(other: Observable<unknown>): Observable<T>;
}

/** The RxJS operator that made an Observable, as `lift` has recorded it. */
export function lastStep<T>({ source, operator }: Observable<T>): Step<T> | undefined {
  // `refCount` needs the very Observable that it was piped onto.
  if (!source || !operator || 'connect' in source) return undefined;
  return { input: source, apply: (other) => other.lift(operator) };
}

/** The same values, from an Observable that shows nothing of how it was made. */
export function wrapped<T>(source: Observable<T>): Observable<T> {
  return new Observable((subscriber) => source.subscribe(subscriber));
}
