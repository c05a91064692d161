import { clock } from '../../core/rxjs/stream.js';
import type { StoredInbox } from '../../state/stores/store.js';
import { lock } from './locks.js';
import { slotName } from './names.js';
import { type Presence, presenceLock, RELOAD_MILLIS } from './presence.js';

/** Every slot that has ever been taken. `used` has a record for each but the first. */
export async function slotsIn(used: StoredInbox): Promise<number[]> {
  return [0, ...(await used.read()).keys()].map(Number);
}

/** Holds a slot for the length of a visit, unless a tab has it. Resolves to whether it was free. */
export async function visitIfFree(key: string, slot: number, visit: () => Promise<void>): Promise<boolean> {
  const release = await lock(`${key} ${slot}`, { ifAvailable: true });
  if (release) await visit().finally(release);
  return !!release;
}

/** Calls `visit` for each stored state that no open tab has, now and whenever a tab closes, and holds its slot meanwhile. */
export function watchClosedTabs(presence: Presence, visit: (name: string) => Promise<void>): void {
  const { job, key, used, channel } = presence;
  presence.watching?.abort();
  const { signal } = (presence.watching = new AbortController());
  const watched = new Set([presence.slot]);

  const tryVisit = (slot: number): Promise<boolean> =>
    visitIfFree(key, slot, () => {
      watched.delete(slot);
      return visit(slotName(job, slot));
    });
  const watch = async (slot: number): Promise<void> => {
    if (watched.has(slot)) return;
    watched.add(slot);
    try {
      // A tab that opens meanwhile waits for the visit, rather than find the slot taken and start an empty one.
      while (!(await navigator.locks.request(key, { signal }, () => tryVisit(slot)))) {
        await navigator.locks.request(presenceLock(key, slot), { mode: 'shared', signal }, () => {});
        await new Promise<void>((resolve) => clock.sleep(RELOAD_MILLIS, resolve));
      }
    } catch {
      // We have left, or the log cannot be read. The tab that opens it next will report that.
    }
  };
  channel.onmessage = ({ data }: MessageEvent<number>) => void watch(data);
  slotsIn(used)
    .then((slots) => Promise.all(slots.map(watch)))
    .catch(() => {});
}
