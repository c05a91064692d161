import { useMemo, useSyncExternalStore } from 'react';
import type { Observable } from 'rxjs';

/** The latest value of an Observable: `undefined` on the server and until the first. Errors go to the error boundary. */
export function useLatest<T>(value$: Observable<T>): T | undefined {
  const store = useMemo(() => toStore(value$), [value$]);
  return useSyncExternalStore(store.subscribe, store.read, () => undefined);
}

function toStore<T>(value$: Observable<T>) {
  let latest: T | undefined;
  let failure: { error: unknown } | undefined;
  return {
    subscribe: (onChange: () => void) => {
      const subscription = value$.subscribe({
        next(value) {
          latest = value;
          onChange();
        },
        error(error: unknown) {
          failure = { error };
          onChange();
        },
      });
      return () => subscription.unsubscribe();
    },
    read: () => {
      if (failure) throw failure.error;
      return latest;
    },
  };
}
