import { VERBOSE } from '../../common/errors.js';

// One page can block an IndexedDB database for every other of its site. These keep ours from doing so, and from waiting.

/** Returns whether it was still in time. */
export function tryAbort(transaction: { abort(): void }): boolean {
  try {
    transaction.abort();
    return true;
  } catch {
    return false;
  }
}

/** There from the page's entering the back/forward cache until its return. */
let cached: Promise<unknown> | undefined;

const interrupts = new Set<() => void>();

/** One listener serves all: one added for a transaction that begins during the event would not be called. */
function onSleep(event: Event): void {
  const { persisted } = event as Partial<PageTransitionEvent>;
  if (persisted === false) return;
  if (persisted) {
    cached = new Promise((resolve) => addEventListener('pageshow', resolve, { capture: true, once: true }));
    void cached.then(() => (cached = undefined));
  }
  for (const interrupt of interrupts) interrupt();
}

/**
 * Runs `attempt`, and again if it fails because the page went to sleep. It passes to `watch` each transaction that
 * cannot end without the page. Those are aborted as the page freezes or is cached; WebKit tells only of the latter.
 */
export async function acrossSleep<R>(
  attempt: (watch: (transaction: { abort(): void }) => void) => Promise<R>,
): Promise<R> {
  for (const type of ['freeze', 'pagehide']) globalThis.addEventListener?.(type, onSleep, true);
  const transactions: { abort(): void }[] = [];
  let isInterrupted = false;
  const interrupt = (): void => {
    for (const transaction of transactions) if (tryAbort(transaction)) isInterrupted = true;
  };
  interrupts.add(interrupt);
  try {
    return await attempt((transaction) => {
      transactions.push(transaction);
      if (cached) queueMicrotask(interrupt);
    });
  } catch (error) {
    if (!isInterrupted) throw error;
  } finally {
    interrupts.delete(interrupt);
  }
  await cached;
  return acrossSleep(attempt);
}

/** No event tells that an opening waits behind a deletion or an upgrade which another page holds up. */
export function unlessBlocked<R>(opening: Promise<R>): Promise<R> {
  return new Promise((resolve, reject) => {
    AbortSignal.timeout(5000).onabort = () =>
      reject(
        new Error(
          VERBOSE ? 'the database has not opened in 5 s, so close any other tab that blocks it' : 'blocked',
        ),
      );
    opening.then(resolve, reject);
  });
}
