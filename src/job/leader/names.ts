// The names in a store that belong to a job besides its own. None is a name that a user would give.
import type { Store } from '../../state/stores/store.js';
import { lockName } from './locks.js';

/** Of a separate tab's state. */
export const slotName = (job: string, slot: number): string => (slot === 0 ? job : `${job}\0tab ${slot}`);

/** Of the state that an older version keeps for itself. It stands for the job's name in all the others. */
export const forkName = (job: string, version: number): string => `${job}\0fork ${version}`;

/** Of inboxes that no job replays. They have a record for each slot but the first, and for each version's fork. */
export const slotsName = (job: string): string => `${job}\0slots`;
export const forksName = (job: string): string => `${job}\0forks`;

/** Of the channel on which a tab calls on the others to erase. */
export const callsName = (store: Store, job: string): string => `${lockName(store, job)} calls`;
