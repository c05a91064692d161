import { fromEvent, isObservable, lastValueFrom, takeUntil } from 'rxjs';

/** For an Observable, a promise of its last value, if any, for which it is subscribed until `signal` aborts. */
export function outcomeOf(result: unknown, signal: AbortSignal): unknown {
  if (!isObservable(result) || signal.aborted) return result;
  return lastValueFrom(result.pipe(takeUntil(fromEvent(signal, 'abort'))), { defaultValue: undefined });
}
