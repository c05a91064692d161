import { show } from '../../common/errors.js';
import type { SideInput } from '../inbox/inbox.js';
import { operatorNamespace } from '../topology/namespaces.js';
import { upstreamOf } from '../topology/upstream.js';
import type { Sent } from './numbering.js';
import { outboxIn } from './outbox.js';
import type { SinkJob } from './sink-job.js';

/** The hiding of a page, as the inbox has it. The tab that sends at once adds what it has sent ahead of a checkpoint. */
interface Hide {
  sent?: Sent[];
}

/**
 * Makes each hiding of the page an input of one `deliver`. Like an event it reaches the tab that leads, and is
 * replayed if no checkpoint follows, which fires the same windows and gives their results the same ids.
 */
export class Hides implements SideInput {
  readonly id: string;
  readonly label: string;
  readonly #job: SinkJob;
  readonly #namespace: string;
  /** The hide that this tab is going through. */
  #present: Hide | undefined;

  constructor(job: SinkJob, id: string) {
    this.id = `\0hide ${id}`;
    this.label = `deliver ${show(id)}`;
    this.#job = job;
    this.#namespace = operatorNamespace(id);
  }

  get isRunning(): boolean {
    return !!outboxIn(this.#job, this.#namespace);
  }

  onHidden(): void {
    const { inbox } = this.#job;
    outwaitFirefox();
    inbox.receive(this, (this.#present = {}));
    this.#present = undefined;
    // The record first, so that nothing is sent that a replay would name differently. A failure shows at the checkpoint.
    inbox.writeNow().catch(() => {});
    outboxIn(this.#job, this.#namespace)?.rush();
  }

  emit(hide: Hide): void {
    const { topology } = this.#job;
    const operator = topology.operators.get(this.#namespace);
    for (const { context, engine } of operator ? upstreamOf(operator, topology.operators) : [])
      context?.guard(() => engine?.hasten?.());
    // Firing may have failed the job.
    const outbox = outboxIn(this.#job, this.#namespace);
    if (!outbox) return;
    if (hide === this.#present) return void (hide.sent = outbox.sealForRush());
    if (hide.sent) outbox.unsent.rename(hide.sent);
    // Another tab or an earlier page was hidden, so there is time for a checkpoint.
    outbox.hurry();
  }
}

const FIREFOX_MILLIS = 20;

let hasWaited = false;

/**
 * Just after it has begun to close a tab, Firefox stops whichever listener is running, once. Within a turn that
 * would leave the job stuck with nothing sent. So the first listener marks time, and the next does the work.
 */
function outwaitFirefox(): void {
  const { type, persisted } = (globalThis.event ?? {}) as Partial<PageTransitionEvent>;
  if (hasWaited || type !== 'pagehide' || persisted || !navigator.userAgent.includes('Firefox')) return;
  hasWaited = true;
  const end = performance.now() + FIREFOX_MILLIS;
  // The count ends it where a test has stopped the clock.
  for (let left = 1_000_000; left > 0 && performance.now() < end;) left--;
}
