import { show, VERBOSE } from '../../common/errors.js';
import { isKey, type Key, type KeyId, keyId } from '../../common/keys.js';
import type { Groups } from '../../state/backend.js';
import type { Plan } from '../plan.js';
import type { Pane, PaneRow, Panes } from './panes.js';

/** Finds panes by key and window. */
export interface Locator<W> {
  readonly byKey: Groups<Key, PaneRow<W>>;
  /** The pane that takes an event of this window, created if need be. There is none if the window has expired. */
  place(key: Key, window: W, timestamp: number): Pane<W> | undefined;
  /** Called just before a pane is deleted. */
  onDelete?(pane: Pane<W>): void;
  /** Called after the last result of a pane that has expired. */
  onExpire?(pane: Pane<W>): void;
  /** Called just before a result goes out. */
  onFire?(pane: Pane<W>): void;
}

/** What an assigner brings along if its windows merge. */
export interface MergeMachinery {
  /** Throws unless the operator's other parts can merge. */
  check<W>(where: string, plan: Plan<W>): void;
  locate<W>(panes: Panes<W>, plan: Plan<W>): Locator<W>;
}

export function machineryOf<W>({ assigner }: Plan<W>): MergeMachinery | undefined {
  return assigner.merging?.machinery as MergeMachinery | undefined;
}

/** For windows that do not merge. */
export function locateByIdentity<W>(panes: Panes<W>, { assigner }: Plan<W>): Locator<W> {
  function identify(window: W): KeyId {
    const identity = assigner.identify(window);
    if (isKey(identity)) return keyId(identity);
    throw panes.invalid(
      'identify',
      identity,
      VERBOSE && ` for ${show(window)}. Return a string, a number or an array.`,
    );
  }

  const byKey = panes.records.lookup(
    'identity',
    ({ key }) => key,
    ({ window }) => identify(window),
  );

  return {
    byKey,
    place(key, window) {
      if (panes.hasExpired(window)) return undefined;
      const row = byKey.get(key, identify(window));
      return row ? panes.read(row) : panes.create(key, window);
    },
  };
}
