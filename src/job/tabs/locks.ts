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
