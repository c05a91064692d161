import { show } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import { expiryOf, hasClosed, lastMillisecond, type TimeWindow } from '../../window/boundaries.js';
import type { PaneRecord } from '../../window/general/panes.js';
import { type Plan, type Session, slidingWindows } from '../../window/plan.js';
import type { Wait } from './explanation.js';
import { MAX_WAITS } from './reader.js';
import { type Question, waitUntil } from './waits.js';
import { instant, windowName } from './words.js';

/** The windows of a key, in the tables of whichever engine runs them. */
export function* windowWaits(question: Question): Iterable<Wait> {
  const { operator, stored, key, watermark } = question;
  const plan = operator.definition.plan as Plan<unknown>;
  const sessions = stored.group<number, Session>('sessions', 'start', key).map(({ value }) => value);
  for (const { start, end } of [...sessions, ...sliced(question, plan as Plan<unknown> as Plan<TimeWindow>)])
    yield byWatermark({ start, end }, plan, watermark);
  const index = plan.assigner.merging ? 'key' : 'identity';
  for (const { key: id, value: pane } of stored.group<number, PaneRecord<unknown>>('panes', index, key)) {
    const window = structuredClone(pane.window);
    const isTimed = pane.awaitsClose || hasClosed(plan.assigner.closesAt(pane.window), watermark);
    yield { ...(isTimed ? byWatermark(pane.window, plan, watermark) : byTrigger(pane, plan)), window };
    for (const domain of ['event', 'wall']) {
      for (const { value: time } of stored.group<Key, number>(domain, 'pane', id)) {
        const outcome = `The trigger of its ${windowName(window)} is called`;
        yield { ...waitUntil('timer', outcome, time, domain === 'wall' ? 'clock' : 'watermark'), window };
      }
    }
  }
}

function byWatermark(window: unknown, { assigner, lateness }: Plan<unknown>, watermark: number): Wait {
  const closesAt = assigner.closesAt(window);
  const name = `Its ${windowName(window)}`;
  if (!hasClosed(closesAt, watermark)) return { ...waitUntil('window', `${name} fires`, closesAt), window };
  const outcome = `${name} has closed. It takes late events, and is dropped`;
  return { ...waitUntil('closedWindow', outcome, expiryOf(closesAt, lateness)), window };
}

function byTrigger({ window, state }: PaneRecord<unknown>, plan: Plan<unknown>): Wait {
  const { name = 'your own' } = plan.trigger;
  const expiry = expiryOf(plan.assigner.closesAt(window), plan.lateness);
  const progress = state === undefined ? '' : `, whose state is ${show(state)}`;
  const end = expiry < Infinity ? ` It is dropped when the watermark reaches ${instant(expiry)}.` : '';
  const text =
    name === 'never'
      ? `Its ${windowName(window)} has no trigger, and so never fires. Pass one, such as countTrigger.`
      : `Its ${windowName(window)} fires only when the trigger says so (${name}${progress}).${end}`;
  return { what: 'window', waitsFor: 'trigger', text };
}

/** The windows over the slices in which the key has a row. */
function sliced(
  { stored, key, watermark }: Question,
  { assigner, lateness }: Plan<TimeWindow>,
): TimeWindow[] {
  const slices = stored.times.filter((start) => stored.has(start, key));
  const firstOpenAt = slidingWindows.get(assigner);
  if (!firstOpenAt) return slices.flatMap((start) => assigner.assign(undefined, start));

  // One slice may be in a million windows, so only those that can be listed are made.
  const closingWithin = (after: number, upTo: number): TimeWindow[] => {
    const windows: TimeWindow[] = [];
    for (const slice of slices) {
      while (windows.length <= MAX_WAITS) {
        const window = firstOpenAt(Math.max(after, slice - 1));
        if (!(window.start <= slice && lastMillisecond(window) <= upTo)) break;
        windows.push(window);
        after = lastMillisecond(window);
      }
    }
    return windows;
  };
  return [...closingWithin(watermark, Infinity), ...closingWithin(watermark - lateness, watermark)];
}

/** For `fillWindows`, which holds a result until the empty windows before it are out. */
export function* fillWaits({ stored, key }: Question): Iterable<Wait> {
  for (const { value: closesAt } of stored.oldest<number>('closes')) {
    if (stored.get<unknown[]>(closesAt, key)?.length)
      yield waitUntil('result', 'Its result goes on', closesAt);
    else if (stored.has('latest', key))
      yield waitUntil('window', 'Its next window is filled, unless it has a result,', closesAt);
  }
}
