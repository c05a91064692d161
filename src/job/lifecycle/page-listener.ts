import { nextTask } from '../../common/slices.js';
import type { PageListener } from './page.js';
import type { JobParts } from './parts.js';

/** What a job does as its page is hidden, left and shown again. `handOver` writes its unsaved events to the inbox. */
export function pageListenerOf(job: JobParts, handOver: () => void): PageListener {
  const { inbox, lifecycle } = job;
  return {
    hidden() {
      for (const input of inbox.sideInputs.values()) input.onHidden();
      // A cut may hold the mailbox, and what the app's own listeners push must still reach the side inputs.
      if (inbox.sideInputs.size > 0) void nextTask().then(() => job.save());
      else job.save();
    },
    leaving(how) {
      inbox.isUnloading = true;
      handOver();
      if (how === 'unload') return job.election.unload?.();
      // A frozen tab may keep a state of its own, but must not hold up others, and a cached page may hold no lock.
      if (how === 'freeze' && !job.settings.isShared) return;
      lifecycle.send('suspend');
      job.tabs.leave();
    },
    back() {
      inbox.isUnloading = false;
      if (lifecycle.send('resume')) void job.serially(() => job.enter());
    },
  };
}
