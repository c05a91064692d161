import type { Store } from '../../state/stores/store.js';

/** How long a tab may stay silent after a question before it is taken for frozen or crashed. */
export const PATIENCE_MILLIS = 3000;

/** What the names of a job's locks and channels begin with. The lock of a slot adds its number. */
export function lockName(store: Store, job: string): string {
  return `tidemark ${JSON.stringify([store.location, job])}`;
}

/** Web Locks are missing on insecure origins. */
export function hasLocks(): boolean {
  return typeof navigator !== 'undefined' && !!navigator.locks;
}

/**
 * Resolves to the way to release the lock, or to `undefined` if it is not to be had: taken with `ifAvailable`,
 * or given up by `signal`. Rejects where the browser denies locks.
 */
export function lock(
  name: string,
  options: LockOptions,
  onStolen?: () => void,
): Promise<(() => void) | undefined> {
  return new Promise((resolve, reject) => {
    let isHeld = false;
    const hold = (granted: Lock | null): Promise<void> | void => {
      isHeld = granted !== null;
      return isHeld ? new Promise((release) => resolve(() => release())) : resolve(undefined);
    };
    navigator.locks.request(name, options, hold).catch((error: unknown) => {
      if (isHeld) onStolen?.();
      else if (options.signal?.aborted) resolve(undefined);
      else reject(error);
    });
  });
}
