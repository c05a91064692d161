import type { Key } from '../../common/keys.js';
import type { Upgrade } from '../../core/runtime/engine.js';
import type { Tables } from '../../state/backend.js';
import type { Session } from '../plan.js';
import type { Timestamped } from '../triggers/evictor.js';
import type { PaneRecord } from './panes.js';

/** Upgrades the user's values in the tables of whichever engine stored them. */
export function migrateWindows(state: Tables, upgrade: Upgrade, holdsElements: boolean): void {
  const upgradeContents = (contents: unknown, key: Key | undefined): unknown =>
    holdsElements
      ? (contents as Timestamped<unknown>[]).map((element) => ({
          ...element,
          value: upgrade(element.value, 'event', key),
        }))
      : upgrade(contents, 'accumulator', key);

  for (const { name } of state.all()) {
    if (typeof name === 'number') state.table(name).map(upgradeContents);
    if (name === 'sessions')
      state
        .table<Key, Session>(name)
        .map((session) => ({ ...session, contents: upgradeContents(session.contents, session.key) }));
    if (name !== 'panes') continue;
    const panes = state.table<Key, PaneRecord<unknown>>(name);
    state.table('contents').map((contents, id) => upgradeContents(contents, panes.get(id)?.key));
    panes.map((pane) =>
      pane.state === undefined ? pane : { ...pane, state: upgrade(pane.state, 'trigger', pane.key) },
    );
  }
}
