import { Observable, type Subscriber } from 'rxjs';
import { Unsaved } from '../job/inbox/unsaved.js';
import type { Runtime } from '../job/lifecycle/runtime.js';
import { type Thrown, unpack } from './errors.js';
import type { Link } from './link.js';
import type { PageEvent, PageSide, Setup } from './protocol.js';

type Removal = Parameters<Unsaved['remove']>;

class MirroredUnsaved extends Unsaved {
  onRemove: (...removal: Removal) => void = () => {};

  override remove(...removal: Removal): void {
    super.remove(...removal);
    this.onRemove(...removal);
  }
}

/**
 * In the worker: takes the page's events into the job's inbox as its own, under the page's numbers. Whatever the
 * inbox then lets go of, for a checkpoint, another tab or an erasure, the page lets go of too.
 */
export class EventReceiver {
  readonly #job: Runtime;
  readonly #link: Link<PageSide>;
  readonly #sources: readonly string[];
  readonly #readers = new Map<string, Subscriber<unknown>>();
  /** The sources that the page no longer reads. */
  readonly #stopped = new Map<string, 'complete' | 'interrupted'>();
  /** The sequence of the page's last event. Later ones may be on their way. */
  #received = 0;

  constructor(job: Runtime, link: Link<PageSide>, { sender, sources }: Setup) {
    this.#job = job;
    this.#link = link;
    this.#sources = sources;
    const unsaved = (job.inbox.unsaved = new MirroredUnsaved(sender));
    unsaved.onRemove = (after, through) => this.#release(this.#sources, after, through);
  }

  /** It carries only the end of the page's source, since the events go straight to the inbox. */
  source(id: string): Observable<unknown> {
    return new Observable((reader) => {
      if (this.#stopped.get(id) === 'complete') return reader.complete();
      if (this.#stopped.delete(id)) this.#link.tell('read', id);
      this.#readers.set(id, reader);
      return () => this.#readers.get(id) === reader && this.#readers.delete(id);
    });
  }

  push(events: readonly PageEvent[]): void {
    const { inbox, topology } = this.#job;
    const firstUnread = new Map<string, number>();
    for (const [id, sequence, arrival, value] of events) {
      if (this.#job.stopped) return this.#refuse();
      this.#received = sequence;
      const [source, reader] = [topology.sources.get(id), this.#readers.get(id)];
      if (!source || !reader) {
        if (!firstUnread.has(id)) firstUnread.set(id, sequence);
        continue;
      }
      const latest = inbox.sequence;
      inbox.sequence = sequence - 1;
      try {
        inbox.receive(source, value, arrival);
      } catch (error) {
        reader.error(error);
      }
      inbox.sequence = Math.max(inbox.sequence, latest);
    }
    // As in a page, nobody hears a source that no pipeline reads.
    for (const [id, sequence] of firstUnread) this.#release([id], sequence - 1, () => Infinity);
  }

  end(id: string, thrown?: Thrown): void {
    this.#stopped.set(id, thrown ? 'interrupted' : 'complete');
    if (thrown) this.#readers.get(id)?.error(unpack(thrown));
    else this.#readers.get(id)?.complete();
  }

  #refuse(): void {
    for (const id of this.#sources) if (!this.#stopped.has(id)) this.#stopped.set(id, 'interrupted');
    this.#link.tell('refuse', this.#job.lifecycle.is('failed'));
  }

  #release(sources: readonly string[], ...[after, through]: Removal): void {
    const ends = new Map(sources.map((id) => [id, Math.min(through(id), this.#received)]));
    this.#link.tell('release', after, ends, this.#job.inbox.sequence);
  }
}
