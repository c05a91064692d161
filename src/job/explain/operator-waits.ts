// What each operator holds for a key. Table names and row shapes are part of the stored format, so they can be read
// from here, and no engine carries this code into a page.
import { show } from '../../common/errors.js';
import { isKey, type Key, keyId, spell } from '../../common/keys.js';
import type { ViewRow } from '../../core/operators/to-view-engine.js';
import { windowedKey } from '../../core/operators/window-keys.js';
import type { Held } from '../../core/process/held-queue.js';
import { keyOfEvent } from '../../core/process/keyed-event.js';
import type { JoinPlan } from '../../join/interval-join-engine.js';
import type { Plan as PatternPlan } from '../../pattern/plan.js';
import type { Status } from '../../pattern/trail.js';
import type { LookupSettings } from '../../table/lookup-engines.js';
import type { Wait } from './explanation.js';
import { type Finder, type Question, waitUntil } from './waits.js';
import { fillWaits, windowWaits } from './window-waits.js';
import { counted, instant, windowName } from './words.js';

const isSame = (a: unknown, b: Key): boolean => isKey(a) && keyId(a) === keyId(b);

const heldEvent = (timestamp: number, until = timestamp): Wait =>
  waitUntil('event', `Its event of ${instant(timestamp)} is handled`, until);

/** A time to live is on event time if the input has it. */
function expiry({ operator, stored }: Question, table: string, rowKey: Key, outcome: string): Wait[] {
  const until = stored.get(table, rowKey);
  const domain = operator.lineage.timed ? 'watermark' : 'clock';
  return until === undefined ? [] : [waitUntil('expiry', outcome, until, domain)];
}

const expiring =
  (outcome: string, table = 'expiry'): Finder =>
  (question) =>
    expiry(question, table, question.key, outcome);

/** Those that a `TimeSorter` holds. */
function* sortedEvents({ stored, key }: Question): Iterable<Wait> {
  for (const { key: timestamp, value: events } of stored.oldest<unknown[]>('events'))
    for (const event of events) if (isSame(keyOfEvent(event) ?? null, key)) yield heldEvent(timestamp);
}

function* processWaits(question: Question): Iterable<Wait> {
  const { stored, key } = question;
  for (const domain of ['event', 'wall']) {
    for (const time of stored.timers(`timers:${domain}`, key))
      yield waitUntil('timer', 'Its timer fires', time, domain === 'wall' ? 'clock' : 'watermark');
  }
  for (const table of stored.names.map(String)) {
    const [, layout, name] = /^expiry:(\w+):(.*)/s.exec(table) ?? [];
    if (layout === 'value' || layout === 'list')
      yield* expiry(question, table, key, `Its state ${show(name)} expires`);
    else if (layout) {
      const [oldest] = stored.group(`${layout}:${name}`, 'end', key);
      if (oldest) yield* expiry(question, table, oldest.key, `The oldest entry of its ${show(name)} expires`);
    }
  }
}

function* joinWaits({ operator, stored, key }: Question): Iterable<Wait> {
  const { lower, upper, isOuter } = operator.definition.plan as JoinPlan<Key, unknown>;
  for (const side of ['left', 'right'] as const) {
    const [from, to] = side === 'left' ? [lower, upper] : [-upper, -lower];
    for (const { value } of stored.group<number, { timestamp: number; matched: boolean }>(side, 'key', key)) {
      const { timestamp, matched } = value;
      const partners = `from ${instant(timestamp + from)} to ${instant(timestamp + to)}`;
      const fate = isOuter[side] && !matched ? 'goes out alone' : 'is dropped';
      const outcome = `Its ${side} event of ${instant(timestamp)} ${matched ? 'takes more partners' : 'has no partner'} ${partners}, and ${fate}`;
      yield waitUntil(matched ? 'expiry' : 'event', outcome, timestamp + Math.max(to, 0));
    }
  }
}

function* patternWaits({ operator, stored, key }: Question): Iterable<Wait> {
  type Step = [event: number, stage: number, previous: number];
  type Event = { key: Key; timestamp: number };
  const { stages, within } = operator.definition.plan as PatternPlan;
  for (const { key: id, value: timestamp } of stored.oldest<number>('queue'))
    if (isSame(stored.get<Event>('events', id)?.key, key)) yield heldEvent(timestamp);

  /** When the match began that a step belongs to. Branches share their steps. */
  const starts = new Map<number, number>();
  function startOf(last: number): number {
    const path: number[] = [];
    let start = starts.get(last);
    for (let id = last; start === undefined; start ??= starts.get(id)) {
      const [event, , previous] = stored.get<Step>('steps', id) as Step;
      path.push(id);
      if (previous === 0) start = (stored.get<Event>('events', event) as Event).timestamp;
      id = previous;
    }
    for (const id of path) starts.set(id, start);
    return start;
  }

  for (const { value: branch } of stored.group<number, [step: number, Status]>('branches', 'key', key)) {
    const [step, status] = branch;
    const start = startOf(step);
    const reached = stages[(stored.get<Step>('steps', step) as Step)[1]]?.name;
    const next =
      typeof status === 'object' ? `an event for ${show(stages[status.stage]?.name)}` : 'its next event';
    const match = `Its match that began at ${instant(start)} has reached ${show(reached)}`;
    const progress = `${match}, and waits for ${status === 'complete' ? 'an earlier one to end' : next}.`;
    if (within === undefined) yield { what: 'match', waitsFor: 'event', text: progress };
    else if (status === 'deadline') yield waitUntil('match', `${match}, and is complete`, start + within);
    else yield waitUntil('match', `${progress} It times out`, start + within);
  }
}

function* alertWaits(question: Question): Iterable<Wait> {
  const { stored, key } = question;
  yield* sortedEvents(question);
  const alert = stored.get<{ since: number }>('alerts', key);
  if (!alert) return;
  const deadline = stored.get('deadlines', key);
  const holds = `Its condition has held since ${instant(alert.since)}`;
  yield deadline === undefined
    ? { what: 'alert', waitsFor: 'event', text: `${holds}. The alert is firing, until an event clears it.` }
    : waitUntil('alert', `${holds}. The alert fires`, deadline);
}

function* asyncWaits({ stored, key }: Question): Iterable<Wait> {
  let ahead = 0;
  for (const { value } of stored.oldest<Held<unknown>>('held')) {
    if (!('event' in value)) continue;
    const queue = ahead > 0 ? `, behind ${counted(ahead, 'other')}` : '';
    if (isSame(keyOfEvent(value.event) ?? null, key))
      yield { what: 'event', waitsFor: 'call', text: `Its event waits for an asynchronous call${queue}.` };
    ahead++;
  }
}

function* lookupWaits({ operator, stored, key }: Question): Iterable<Wait> {
  const { keyOf } = operator.definition.plan as LookupSettings<unknown>;
  for (const { key: id, value } of stored.oldest<{ event: unknown }>('held')) {
    if (!isSame(keyOf(value.event), key)) continue;
    const due = stored.get('due', id);
    yield due === undefined
      ? { what: 'event', waitsFor: 'table', text: "Its event waits for the table's source to catch up." }
      : heldEvent(due);
  }
}

function* deliveryWaits({ stored, key }: Question): Iterable<Wait> {
  for (const { key: id, value } of stored.oldest<{ key?: unknown } | undefined>('outbox')) {
    const text = `Its result ${show(id)} waits for a checkpoint, and then for the receiver to take it.`;
    if (isSame(stored.has('outbox keys', id) ? stored.get('outbox keys', id) : value?.key, key))
      yield { what: 'result', waitsFor: 'receiver', text };
  }
}

/** The row of that very key, or else those of its windows, which nothing finds by key. */
function* tableWaits(question: Question): Iterable<Wait> {
  const { stored, key } = question;
  const own = expiry(question, 'expiry', key, 'Its row is deleted');
  if (own.length > 0) return yield* own;
  for (const { key: id } of stored.oldest<number, Key>('expiry')) {
    const owner = windowedKey(id);
    if (owner === undefined) return;
    if (isSame(owner, key)) yield* windowRow(question, id, windowIn(id));
  }
}

/** The same for a view, whose input is windows' results or a table of them. */
function* viewWaits(question: Question): Iterable<Wait> {
  const { stored, key } = question;
  const own = expiry(question, 'expiry', spell([key, null]), 'Its row is deleted');
  if (own.length > 0) return yield* own;
  for (const { key: id } of stored.oldest<number, Key>('expiry')) {
    const row = stored.get<ViewRow>('rows', id) as ViewRow;
    const owner = row.window ? row.key : windowedKey(row.key);
    if (owner === undefined) return;
    if (isSame(owner, key)) yield* windowRow(question, id, row.window ?? windowIn(row.key));
  }
}

function windowIn(rowKey: Key): unknown {
  const [, start, end] = rowKey as [Key, number | 'window', Key];
  return start === 'window' ? end : { start, end };
}

function windowRow(question: Question, id: Key, window: unknown): Wait[] {
  const waits = expiry(question, 'expiry', id, `The row of its ${windowName(window)} is deleted`);
  return waits.map((wait) => ({ ...wait, window: structuredClone(window) }));
}

const funnelExpiry = expiring('Its progress is forgotten');

/** By the operator's name. Those that are not here never wait. */
export const FINDERS: Partial<Record<string, Finder>> = {
  windowBy: windowWaits,
  windowAll: windowWaits,
  coGroupWindow: windowWaits,
  joinWindow: windowWaits,
  fillWindows: fillWaits,
  intervalJoin: joinWaits,
  keyedProcess: processWaits,
  coProcess: processWaits,
  processEvents: processWaits,
  sortByTime: sortedEvents,
  dedupe: expiring('It is forgotten, so that a repeat passes,', 'seen'),
  mapAsync: asyncWaits,
  sharedTrailing: asyncWaits,
  matchPattern: patternWaits,
  alertWhen: alertWaits,
  funnel: (question) => [...sortedEvents(question), ...funnelExpiry(question)],
  trailing: expiring('Its oldest bucket expires'),
  aggregate: expiring('Its value expires'),
  reduce: expiring('Its value expires'),
  toTable: tableWaits,
  toView: viewWaits,
  lookup: lookupWaits,
  deliver: deliveryWaits,
};
