import type { OperatorFunction } from 'rxjs';
import { type Duration, toMillisOrNever } from '../common/duration.js';
import { VERBOSE } from '../common/errors.js';
import type { Key, Keyed } from '../common/keys.js';
import { check, checkCallbacks, hasMethods } from '../common/options.js';
import type { Adapt, Definition, StateOptions } from '../core/runtime/engine.js';
import { stateful } from '../core/rxjs/stateful.js';
import type { Assigner } from './assigners/assigner.js';
import type { TimeWindow } from './boundaries.js';
import { openGeneral } from './general/general-engine.js';
import { machineryOf } from './general/locator.js';
import type { storeWindows } from './in-job.js';
import { fastPaths, type Fold, type KeyedEvent, type OpenEngine, type Plan } from './plan.js';
import type { Evictor, Timestamped } from './triggers/evictor.js';
import { eventTimeTrigger, isEventTimeTrigger, type Trigger } from './triggers/trigger.js';

export interface WindowOptions<K, T, W = TimeWindow> extends StateOptions {
  /** When to emit. It replaces the default, which fires as the watermark closes the window. */
  trigger?: Trigger<T, W> | undefined;
  /** Removes events at each firing. With one, a window keeps its events rather than one accumulator. */
  evictor?: Evictor<T, W> | undefined;
  /** How long a window is kept after it closes. By default an event in that time fires it again. Default: 0. */
  allowedLateness?: Duration | undefined;
  /** Takes each event whose windows have all expired. Without it they are dropped, with one warning. */
  onLate?: ((event: Keyed<K, T>) => void) | undefined;
}

export const WINDOW_OPTIONS = ['trigger', 'evictor', 'allowedLateness', 'onLate'];

/** What sets one window operator apart from the others. */
interface Contents<W> extends Pick<Plan<W>, 'fold' | 'emit'> {
  /** Of the accumulator. There is none if the fold keeps elements. */
  readonly shape: string | undefined;
  readonly adapt?: Adapt | undefined;
}

/** Checks the parts of a window operator, and chooses its engine. */
export function windowOperator<K extends Key, T, W, R>(
  name: string,
  assigner: Assigner<T, W>,
  options: WindowOptions<K, T, W>,
  { fold, emit, shape, adapt }: Contents<W>,
): OperatorFunction<Keyed<K, T>, R> {
  const { trigger: chosen = assigner?.trigger, evictor = assigner?.evictor, onLate } = options;
  const trigger = chosen === undefined ? eventTimeTrigger() : chosen;
  const lateness = toMillisOrNever(name, 'allowedLateness', options.allowedLateness ?? 0, 0);
  checkParts(name, assigner, trigger, evictor);
  checkCallbacks(name, { onLate });
  const { merging } = assigner;
  const plan = { assigner, trigger, evictor, fold, lateness, onLate, emit } as Plan<W>;
  const machinery = machineryOf(plan);
  check(!merging || !!machinery, name, 'assigner.merging', VERBOSE && 'made by mergeNeighbors', merging);
  machinery?.check(name, plan);
  const isDefault = !evictor && isEventTimeTrigger(trigger);
  const simple = isDefault ? (plan as Plan<unknown> as Plan<TimeWindow>) : undefined;
  const own = fastPaths.get(assigner)?.(name, simple, !!chosen) as OpenEngine<W> | undefined;

  const definition: Definition<KeyedEvent, R> = {
    name,
    options,
    shape,
    adapt,
    // A window that has fired may yet merge away, and so says itself when it expires.
    lateness: merging && (!isDefault || lateness > 0) ? undefined : lateness,
    keyed: true,
    needsTime: [assigner, trigger, evictor].some((part) => part?.needsTime),
    isEndless: !assigner.needsTime,
    open: (context) => (own ?? openGeneral)(context, plan),
  };
  return stateful(
    ({ job }) =>
      (job?.storeWindows as typeof storeWindows | undefined)?.(definition, plan, own, openGeneral) ??
      definition,
  );
}

/** Keeps a window's elements themselves, with whatever else `toElement` notes. */
export function keepElements<E extends Timestamped<unknown>>(
  toElement: (event: KeyedEvent, timestamp: number) => E,
  result: (elements: E[]) => unknown,
): Fold<E[]> {
  const append = (elements: E[], element: E): E[] => {
    elements.push(element);
    return elements;
  };
  return {
    create: () => [],
    add: (elements, event, timestamp) => append(elements, toElement(event, timestamp)),
    merge: (a, b) => b.reduce(append, a),
    result,
    lists: true,
  };
}

function checkParts(where: string, assigner: unknown, trigger: unknown, evictor: unknown): void {
  check(
    hasMethods(assigner, 'assign', 'identify', 'closesAt'),
    where,
    'assigner',
    VERBOSE && "such as tumbling('1m'), or an object with assign, identify and closesAt",
    assigner,
  );
  check(
    hasMethods(trigger, 'onElement'),
    where,
    'trigger',
    VERBOSE && 'such as countTrigger(5), or an object with onElement',
    trigger,
  );
  check(
    evictor === undefined || hasMethods(evictor, 'before') || hasMethods(evictor, 'after'),
    where,
    'evictor',
    VERBOSE && 'such as countEvictor(5), or an object with before or after',
    evictor,
  );
}
