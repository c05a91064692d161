import type { OperatorFunction } from 'rxjs';
import { isYes } from '../common/answer.js';
import { type Duration, toMillisOrNever } from '../common/duration.js';
import { VERBOSE } from '../common/errors.js';
import type { Key, Keyed } from '../common/keys.js';
import { check, checkCallbacks, checkFunction } from '../common/options.js';
import { TimeSorter } from '../core/process/time-sorter.js';
import { isLate } from '../core/runtime/channel.js';
import type { Context, Engine, StateOptions } from '../core/runtime/engine.js';
import { checkStateOptions, stateful } from '../core/rxjs/stateful.js';
import { Expiry } from '../core/time/expiry.js';

export interface FunnelOptions<K, T> extends StateOptions {
  /** A step counts only if it comes less than this long after a first step that leads to it. Default: any time. */
  within?: Duration | undefined;
  /** Forgets a key this long after its latest step, so that it can count again. Default: never. */
  ttl?: Duration | undefined;
  /** Takes the steps at or behind the watermark, which are otherwise dropped with a warning. */
  onLate?: ((event: Keyed<K, T>) => void) | undefined;
}

interface Settings<K, T, Step> {
  readonly steps: readonly [name: Step, condition: (event: T) => boolean][];
  readonly within: number;
  readonly ttl: number;
  readonly onLate: FunnelOptions<K, T>['onLate'];
}

/**
 * Counts the keys that have reached each step, having taken those before it in order. Whenever a key first reaches one,
 * it emits that step's name with its new total. Events wait for the watermark and are taken in order of time.
 *
 * @example
 * ```ts
 * event$.pipe(
 *   withWatermark({ timestamp: (e) => e.ts }),
 *   keyBy((e) => e.user),
 *   funnel({ viewed: (e) => e.type === 'view', paid: (e) => e.type === 'pay' }, { within: '30m' }),
 * ); // { key: 'viewed', value: 1 }, { key: 'viewed', value: 2 }, { key: 'paid', value: 1 }
 * ```
 */
export function funnel<K extends Key, T, Step extends string>(
  steps: Record<Step, (event: T) => boolean>,
  options: FunnelOptions<NoInfer<K>, NoInfer<T>> = {},
): OperatorFunction<Keyed<K, T>, Keyed<Step, number>> {
  const name = 'funnel';
  const names = typeof steps === 'object' && steps !== null ? (Object.keys(steps) as Step[]) : [];
  // An object lists such names first, whatever order they were written in.
  const areNamed = names.length > 0 && !names.some((step) => /^\d+$/.test(step));
  check(
    areNamed,
    name,
    'steps',
    VERBOSE && 'conditions under names that are not numbers, as { paid: (e) => e.paid }',
    steps,
  );
  for (const step of names) checkFunction(name, `steps.${step}`, steps[step]);
  checkStateOptions(name, options, ['within', 'ttl', 'onLate']);
  checkCallbacks(name, { onLate: options.onLate });
  const settings: Settings<K, T, Step> = {
    steps: names.map((step) => [step, steps[step]]),
    within: toMillisOrNever(name, 'within', options.within),
    ttl: toMillisOrNever(name, 'ttl', options.ttl),
    onLate: options.onLate,
  };

  return stateful<Keyed<K, T>, Keyed<Step, number>>({
    name,
    options,
    kind: `${name} ${JSON.stringify(names)}`,
    keyed: true,
    needsTime: true,
    comparesTimes: true,
    open: (context) => openFunnel(context, settings),
  });
}

function openFunnel<K extends Key, T, Step extends string>(
  context: Context<Keyed<Step, number>>,
  { steps, within, ttl, onLate }: Settings<K, T, Step>,
): Engine<Keyed<K, T>> {
  const { state, out, label } = context;
  const names = steps.map(([name]) => name);
  const totals = state.cell(
    'totals',
    names.map(() => 0),
  );
  /** For each step that a key has reached, the time of the latest first step that led to it. */
  const progress = state.table<K, number[]>('starts');
  // Of an event, only the places of the steps that it fits need be kept.
  const sorter = new TimeSorter<Keyed<K, number[]>>(context, take);
  const expiry =
    ttl < Infinity ? new Expiry(context, 'expiry', ttl, (key: K) => progress.delete(key)) : undefined;
  if (expiry) expiry.adopt(progress);
  else state.drop('expiry');

  function take({ key, value: fits }: Keyed<K, number[]>, timestamp: number): void {
    const before = progress.get(key) ?? [];
    const starts = [...before];
    for (const step of fits) {
      const start = step === 0 ? timestamp : before[step - 1];
      if (start !== undefined && timestamp - start < within) starts[step] = start;
    }
    if (starts.length === 0) return;
    progress.set(key, starts);
    expiry?.renew(key, timestamp);
    if (starts.length === before.length) return;
    const reached = before.length;
    const total = (totals.value[reached] = (totals.value[reached] ?? 0) + 1);
    totals.touch();
    out.element({ key: names[reached] as Step, value: total }, timestamp);
  }

  return {
    element(event, timestamp) {
      const { key, value } = event;
      const fits = steps.flatMap(([, condition], step) =>
        isYes(label, condition(value), value) ? step : [],
      );
      if (fits.length === 0) return;
      if (isLate(timestamp, context.watermark)) context.late(event, onLate);
      else sorter.add({ key, value: fits }, timestamp);
    },
    get: (step) => totals.value[names.indexOf(step as Step)],
    countKeys: () => progress.size,
    *keys() {
      for (const { key } of progress.rows()) yield key;
      yield* sorter.keys();
    },
    forget(key) {
      progress.delete(key as K);
      expiry?.forget(key as K);
      sorter.forget(key);
    },
  };
}
