import { VERBOSE } from '../../common/errors.js';
import { check } from '../../common/options.js';
import type { Job } from '../../job/job.js';
import { jobFeed } from './job-feed.js';
import { remoteFeed } from './panel/feed.js';
import { type Inspector, mountPanel } from './panel/panel.js';

/**
 * Shows a job's graph and figures, and looks up its keys. It only reads. Give a job of this page, or the URL of
 * `serveInspector`. The panel goes at the end of `parent`, or else floats at the foot of the window.
 *
 * @example
 * ```ts
 * mountInspector(job);
 * ```
 */
export function mountInspector(job: Job | string, parent?: Element): Inspector {
  const where = 'mountInspector';
  check(
    typeof document === 'object',
    where,
    'document',
    VERBOSE && 'there. In Node, call serveInspector',
    undefined,
  );
  check(parent === undefined || parent?.nodeType === 1, where, 'parent', VERBOSE && 'an element', parent);
  if (typeof job !== 'string') return mountPanel(jobFeed(where, job), parent);
  check(/^https?:\/\//.test(job), where, 'job', VERBOSE && 'a job, or the URL that serveInspector gave', job);
  return mountPanel(remoteFeed(job), parent);
}
