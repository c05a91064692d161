import type { Runtime } from '../lifecycle/runtime.js';
import { storeFailure } from '../lifecycle/task.js';
import type { Mirror } from '../topology/share.js';

/** What leaves this tab and comes back: live events that it cannot handle itself, and the owner's views. */
export class Handover {
  readonly #job: Runtime;
  readonly #views = new Map<string, { rows?: unknown; show?: ((rows: never) => void) | undefined }>();
  #isPlanned = false;

  constructor(job: Runtime) {
    this.#job = job;
  }

  /** Writes the unsaved events to the store's inbox, if the page is going away or another tab owns the job. */
  send(): void {
    const job = this.#job;
    const { inbox, checkpointer, status } = job;
    // Nobody is left to hear of a failure at unload. If the page does come back, the events are still kept.
    if (inbox.isUnloading) return void inbox.writeNow().catch(() => {});
    if (status.phase !== 'following' || this.#isPlanned) return;
    // One write at a time takes all that has gathered meanwhile.
    this.#isPlanned = true;
    void inbox.settled().then(async () => {
      this.#isPlanned = false;
      try {
        if (await inbox.write()) job.seat.ask?.({ do: 'collect' }).catch(() => {});
        if (checkpointer.succeeded()) status.announce();
      } catch (error) {
        if (!job.stopped) checkpointer.failed(storeFailure(job.settings, 'write to the inbox of', error));
      }
    });
  }

  mirror<T>(id: string): Mirror<T> {
    return {
      show: (rows) => this.#job.seat.show?.(id, rows),
      follow: (show) => {
        const view = this.#viewOf(id);
        if ('rows' in view && this.#job.status.phase === 'following') show(view.rows as T);
        view.show = show;
        return () => {
          if (view.show === show) view.show = undefined;
        };
      },
    };
  }

  showView(id: string, rows: unknown): void {
    const view = this.#viewOf(id);
    view.rows = rows;
    view.show?.(rows as never);
  }

  #viewOf(id: string): { rows?: unknown; show?: ((rows: never) => void) | undefined } {
    const view = this.#views.get(id) ?? {};
    this.#views.set(id, view);
    return view;
  }
}
