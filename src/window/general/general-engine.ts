import { VERBOSE } from '../../common/errors.js';
import { UNTIMED } from '../../core/runtime/channel.js';
import type { Context, Engine } from '../../core/runtime/engine.js';
import { noTime } from '../../core/runtime/host.js';
import type { WindowResult } from '../assigners/assigner.js';
import { hasClosed, hasExpired } from '../boundaries.js';
import { checkWindowCount, type KeyedEvent, type Plan } from '../plan.js';
import type { Timestamped } from '../triggers/evictor.js';
import type { Verdict } from '../triggers/trigger.js';
import { locateByIdentity, type Locator, machineryOf } from './locator.js';
import { type Pane, Panes } from './panes.js';
import { type HookedTrigger, TriggerCall } from './trigger-call.js';

type Timing = WindowResult<unknown, unknown>['timing'];

/** What a job needs of the engine, to find and erase its keys. */
export interface GeneralParts<W> {
  readonly panes: Panes<W>;
  readonly locator: Locator<W>;
  remove(this: void, pane: Pane<W>): void;
}

/**
 * Flink's window operator: any assigner, trigger and evictor, with state and timers for each key and window.
 * `takeOver` may add what another engine has stored.
 */
export function openGeneral<W>(
  context: Context<unknown>,
  plan: Plan<W>,
  takeOver?: (panes: Panes<W>, locator: Locator<W>) => void,
): Engine<KeyedEvent> & { general: GeneralParts<W> } {
  const { assigner, trigger, evictor, fold, lateness, onLate, emit } = plan;
  const panes: Panes<W> = new Panes(
    context,
    plan,
    (pane, time, domain) => {
      const timestamp = domain === 'event' ? time : context.watermark;
      const call = new TriggerCall(panes, pane, timestamp);
      const isOnTime = domain === 'event' && time === pane.closesAt;
      const verdict = trigger.onTimer ? trigger.onTimer({ time, domain }, call) : 'continue';
      obey(verdict, pane, isOnTime ? 'onTime' : timingAt(timestamp, pane));
    },
    (pane) => {
      remove(pane);
      locator.onExpire?.(pane);
    },
  );
  const locator = machineryOf(plan)?.locate(panes, plan) ?? locateByIdentity(panes, plan);
  takeOver?.(panes, locator);

  function obey(verdict: Verdict, pane: Pane<W>, timing: Timing): void {
    if (verdict === 'fire' || verdict === 'fireAndPurge') fire(pane, timing);
    else if (verdict !== 'continue' && verdict !== 'purge')
      throw panes.invalid(
        'the trigger',
        verdict,
        VERBOSE && ". Return 'continue', 'fire', 'purge' or 'fireAndPurge'.",
      );
    if (verdict === 'purge' || verdict === 'fireAndPurge') panes.purge(pane);
    // A global window never expires, and would outlive its key. An empty session still has its bounds.
    if (panes.isBlank(pane) && !assigner.merging) remove(pane);
    else panes.records.touch(pane.row);
  }

  function fire(pane: Pane<W>, timing: Timing): void {
    const { contents } = pane;
    if (!contents) return;
    const { key, window } = pane.record;
    evict(pane, 'before');
    const value = fold.result(contents.value);
    evict(pane, 'after');
    if (evictor && (contents.value as unknown[]).length === 0) panes.purge(pane);
    locator.onFire?.(pane);
    emit(context, { key, window, value, timing }, context.lineage.timed ? pane.closesAt : UNTIMED);
  }

  function evict(pane: Pane<W>, when: 'before' | 'after'): void {
    if (!evictor?.[when]) return;
    const elements = pane.contents?.value as Timestamped<unknown>[];
    const kept: unknown = evictor[when](elements, pane.record.window);
    if (!Array.isArray(kept))
      throw panes.invalid('the evictor', kept, VERBOSE && '. Return the elements to keep.');
    // A copy, since it will be appended to.
    if (kept !== elements) panes.fill(pane, [...kept]);
  }

  function remove(pane: Pane<W>): void {
    locator.onDelete?.(pane);
    panes.delete(pane);
  }

  return {
    element(event, timestamp) {
      const { watermark } = context;
      const windows = assigner.assign(event.value, timestamp);
      if (!Array.isArray(windows))
        throw panes.invalid('assign', windows, VERBOSE && '. Return an array of windows.');
      checkWindowCount(context.label, windows.length);
      // As in Flink, an event that belongs to no window counts as late only if it is behind the watermark.
      let isLate =
        windows.length > 0 || (watermark > -Infinity && hasExpired(timestamp, lateness, watermark));
      for (const window of windows as readonly W[]) {
        // An assigner may make a window from a missing timestamp without having said that it `needsTime`.
        if (!(timestamp > UNTIMED || assigner.closesAt(window) > UNTIMED))
          throw noTime(context.label, event.value);
        const pane = locator.place(event.key, window, timestamp);
        if (!pane) continue;
        isLate = false;
        panes.add(pane, event, timestamp);
        obey(
          trigger.onElement(event.value, new TriggerCall(panes, pane, timestamp)),
          pane,
          timingAt(watermark, pane),
        );
      }
      if (isLate) context.late(event, onLate);
    },
    rewind: () => panes.rewind(),
    ...(trigger as HookedTrigger).hooks?.(panes),
    general: { panes, locator, remove },
  };
}

function timingAt(time: number, pane: Pane<unknown>): Timing {
  return hasClosed(pane.closesAt, time) ? 'late' : 'early';
}
