// What window operators need only in a job. The job brings it, so that a page without one does not fetch it.
import type { Definition, Engine } from '../core/runtime/engine.js';
import type { Tables } from '../state/backend.js';
import type { GeneralParts } from './general/general-engine.js';
import type { KeyedEvent, OpenEngine, Plan } from './plan.js';
import { keysOf, type SliceKeys } from './slicing/slice-keys.js';
import type { Slices } from './slicing/slices.js';

/** Adds all that concerns stored state. `own` is the engine that the assigner has chosen over the general one. */
export function storeWindows<W, R>(
  definition: Definition<KeyedEvent, R>,
  plan: Plan<W>,
  own: OpenEngine<W> | undefined,
  general: OpenEngine<W>,
): Definition<KeyedEvent, R> {
  const { assigner, trigger, evictor } = plan;
  const windows = `${definition.name} ${assigner.name ?? 'custom'}`;
  const inFull = `${windows} ${trigger.name ?? 'custom'}${evictor ? ' evictor' : ''}`;
  return {
    ...definition,
    plan,
    // Built-in windows go without the name of the default trigger, whichever engine runs them.
    kind: own ? windows : inFull,
    formerKind: inFull,
    hasWindows: true,
    open(context) {
      const { state } = context;
      return withKeys((own && !hasPanes(state) ? own : general)(context, plan), state);
    },
  };
}

/** Gives an engine that has only `slices`, or the general one, the means to list, count and erase its keys. */
export function withKeys<T>(
  engine: Engine<T> & { slices?: Slices; general?: GeneralParts<unknown> },
  { capacity }: Tables,
): Engine<T> {
  const { slices, general } = engine;
  const keys = slices ? keysOf(slices, capacity) : general && keysOfPanes(general);
  return keys ? { ...engine, ...keys } : engine;
}

function keysOfPanes({ panes, locator: { byKey }, remove }: GeneralParts<unknown>): SliceKeys {
  return {
    countKeys: () => byKey.size,
    *keys() {
      for (const { value } of panes.records.rows()) yield value.key;
    },
    forget(key) {
      for (const row of byKey.range(key)) remove(panes.read(row));
    },
  };
}

/** Whether the general engine has left any windows, which only it can go on with. */
function hasPanes(state: Tables): boolean {
  return [...state.all()].some(({ name, size }) => name === 'panes' && size > 0);
}
