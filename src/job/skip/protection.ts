import type { Protection } from '../../core/runtime/job-link.js';
import { protect } from '../../core/rxjs/protect.js';
import type { EventSkipper } from '../lifecycle/parts.js';

/** Subscriptions are made before the skipper has been loaded, so this part of `onEventError` cannot wait for it. */
export function protectionOf(job: { readonly skipper: EventSkipper | undefined }): Protection {
  const hold = (call: () => void, isEnd = false): void =>
    job.skipper ? job.skipper.hold(call, isEnd) : call();
  return {
    operator: (...call) => protect((error) => !!job.skipper?.skip(error), ...call),
    subscriber: (sink) => ({
      element: (value, timestamp) => hold(() => sink.element(value, timestamp)),
      watermark: (time) => hold(() => sink.watermark(time)),
      idle: (isIdle) => hold(() => sink.idle(isIdle)),
      end: (flush) => hold(() => sink.end(flush), true),
      error: (error) => hold(() => sink.error(error), true),
      due: () => sink.due(),
    }),
  };
}
