import type { JobParts } from '../lifecycle/parts.js';
import { storeFailure, type Task } from '../lifecycle/task.js';
import { LiveSource } from '../source/live-source.js';

/** Replays what other tabs have written to the inbox. Resolves to its records, if the task has lasted. */
export async function collect(job: JobParts, task: Task): Promise<Map<string, string> | undefined> {
  const records = await task.storedInbox.read().catch((error: unknown) => {
    throw storeFailure(job.settings, 'read the inbox of', error);
  });
  if (task.signal.aborted) return undefined;
  try {
    // A former leader that was frozen may hand over feed events that reached it after we began to read the feed.
    const events = task.backlog.absorb(records);
    const repeats = new Set(
      events.filter((event) => {
        const source = job.topology.sources.get(event.source);
        return source instanceof LiveSource && source.isFeed && event.arrival >= source.readingSince;
      }),
    );
    job.inbox.replay(events.filter((event) => !repeats.has(event)));
    job.mailbox.takeFirst(() => repeats.forEach((event) => task.backlog.receipts.add(event)));
  } catch (error) {
    job.fail(error);
    // It may have forked instead.
    if (job.stopped) throw error;
    return undefined;
  }
  return records;
}
