// For an operator whose stored state means the same as before, but which now needs the general engine.
import { errorOf, VERBOSE } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Context, Engine } from '../../core/runtime/engine.js';
import type { Tables } from '../../state/backend.js';
import { hasClosed, type TimeWindow } from '../boundaries.js';
import { openGeneral } from '../general/general-engine.js';
import type { KeyedEvent, Plan, Session } from '../plan.js';

/** Some or all of what one key's window holds. */
interface Part {
  key: Key;
  window: TimeWindow;
  contents: unknown;
  events?: number;
}

/** Opens the general engine, on what the session engine has stored too. */
export function openOnSessions(context: Context<unknown>, plan: Plan<TimeWindow>): Engine<KeyedEvent> {
  const { state } = context;
  const sessions = state.table<number, Session>('sessions');
  // The general engine has timers of the same name.
  if (sessions.size > 0) state.drop('ends');
  function* parts(): Iterable<Part> {
    for (const {
      value: { start, end, ...rest },
    } of sessions.rows())
      yield { ...rest, window: { start, end } };
  }
  const engine = openWith(context, plan, parts());
  dropAll(state, ['sessions', 'waiting', 'batches']);
  return engine;
}

/** Opens the general engine, on what the sliding engine has stored too. */
export function openOnSlices(context: Context<unknown>, plan: Plan<TimeWindow>): Engine<KeyedEvent> {
  const { state } = context;
  const slices = [...state.all()].map(({ name }) => name).filter((name) => typeof name === 'number');
  if (slices.length > 0 && !plan.fold.merge) {
    const problem =
      'its state was stored in slices, which need an aggregator with merge. Change it back, or give it a new id.';
    throw errorOf('STATE_MISMATCH', VERBOSE && `${context.label}: ${problem}`, context.label);
  }
  function* parts(): Iterable<Part> {
    for (const slice of slices.sort((a, b) => a - b))
      for (const { key, value: contents } of state.table(slice).rows())
        for (const window of plan.assigner.assign(undefined, slice)) yield { key, window, contents };
  }
  const engine = openWith(context, plan, parts());
  dropAll(state, [...slices, 'order', 'closes', 'expiries']);
  return engine;
}

function openWith(
  context: Context<unknown>,
  plan: Plan<TimeWindow>,
  parts: Iterable<Part>,
): Engine<KeyedEvent> {
  const { fold } = plan;
  return openGeneral(context, plan, (panes, locator) => {
    for (const { key, window, contents, events } of parts) {
      const pane = locator.place(key, window, window.start);
      if (!pane) continue;
      panes.fill(pane, fold.merge?.(pane.contents ? pane.contents.value : fold.create(), contents));
      if (events) pane.record.events = events;
      if (!hasClosed(pane.closesAt, context.watermark)) panes.setTimer(pane, pane.closesAt, 'event');
      panes.records.touch(pane.row);
    }
  });
}

function dropAll(state: Tables, names: (string | number)[]): void {
  for (const name of names) state.drop(name);
}
