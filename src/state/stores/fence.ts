import { randomId } from '../../common/random-id.js';
import { staleWriter } from './store.js';

/**
 * Keeps a stale writer out of a log that others can reach. Each write stores a head that begins with its writer's
 * epoch, and is allowed only if the head that it finds is its own, or the one that it read.
 */
export class Fence {
  readonly epoch = randomId();
  readonly #location: string;
  readonly #name: string;
  #seen: string | undefined;

  constructor(location: string, name: string) {
    this.#location = location;
    this.#name = name;
  }

  /** Notes the head that has been read or written. */
  saw(head: string | undefined): void {
    this.#seen = head;
  }

  check(head: string | undefined, isAppend: boolean): void {
    if (head === this.#seen || head?.startsWith(this.epoch)) return;
    if (head !== undefined) throw staleWriter(this.#location, this.#name);
    if (isAppend) throw new Error('its data has been deleted');
  }
}
