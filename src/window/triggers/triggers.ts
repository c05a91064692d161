import { startingAt } from '../../common/clock.js';
import { type Duration, toMillis } from '../../common/duration.js';
import { checkCount, checkFunction } from '../../common/options.js';
import { monotonicClock } from '../../core/rxjs/stream.js';
import { hasClosed } from '../boundaries.js';
import type { HookedTrigger } from '../general/trigger-call.js';
import { checkedDelta } from './delta.js';
import { fireWhenClosed, type Trigger, type TriggerContext, type Verdict } from './trigger.js';

/**
 * Fires on every `count`th event of a window, and not at its end. Sessions that merge add up their counts.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1h'), count(), { trigger: countTrigger(100) }); // 100, 200, …
 * ```
 */
export function countTrigger(count: number): Trigger<unknown, unknown> {
  checkCount('countTrigger', 'count', count);
  const trigger: Trigger<unknown, unknown, number> = {
    name: 'countTrigger',
    onElement(_, ctx) {
      const seen = (ctx.state ?? 0) + 1;
      ctx.state = seen < count ? seen : undefined;
      return seen < count ? 'continue' : 'fire';
    },
    onMerge(counts, ctx) {
      ctx.state = counts.reduce((a, b) => a + b, 0);
    },
  };
  return trigger;
}

/**
 * Fires as the default does, and before that at each multiple of `interval` in event time, from the window's first
 * event on. As in Flink, it fires for every tick that the watermark passes, whether or not the window has changed.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1h'), count(), { trigger: continuousTrigger('10m') });
 * ```
 */
export function continuousTrigger(interval: Duration): Trigger<unknown, unknown> {
  const millis = toMillis('continuousTrigger', 'interval', interval, 1);
  const tickAfter = (time: number, ctx: TriggerContext<unknown, number>): void => {
    ctx.state = Math.min(time + millis, ctx.closesAt);
    ctx.timers.set(ctx.state);
  };
  const trigger: Trigger<unknown, unknown, number> & HookedTrigger = {
    name: 'continuousTrigger',
    needsTime: true,
    onElement(_, ctx) {
      const verdict = fireWhenClosed(ctx);
      if (verdict === 'continue' && ctx.state === undefined)
        tickAfter(ctx.timestamp - (ctx.timestamp % millis), ctx);
      return verdict;
    },
    onTimer({ time }, ctx) {
      if (time !== ctx.closesAt) tickAfter(time, ctx);
      return 'fire';
    },
    onMerge: (ticks, ctx) => keepEarliest(ticks, ctx, 'event'),
    hooks: (panes) => ({
      // The next ticks lie in the future that has been given up. Each window starts again with its next event.
      rewind() {
        panes.rewind();
        for (const row of panes.records.rows()) {
          const pane = panes.read(row);
          const tick = pane.record.state;
          if (typeof tick === 'number' && tick !== pane.closesAt) panes.deleteTimer(pane, tick, 'event');
          pane.record.state = undefined;
          panes.records.touch(row);
        }
      },
    }),
  };
  return trigger;
}

/**
 * Fires as the default does, and before that `every` so long in wall time, if the window has changed. The wait
 * starts with the first event since the last firing, and a step of the clock does not alter it.
 *
 * @example
 * ```ts
 * event$.pipe(windowAll(tumbling('1m'), count(), { trigger: earlyTrigger('1s') }), toView());
 * ```
 */
export function earlyTrigger(every: Duration): Trigger<unknown, unknown> {
  const millis = toMillis('earlyTrigger', 'every', every, 1);
  const trigger: Trigger<unknown, unknown, number> & HookedTrigger = {
    name: 'earlyTrigger',
    onElement(_, ctx) {
      const verdict = fireWhenClosed(ctx);
      if (verdict === 'continue' && ctx.state === undefined)
        ctx.timers.set((ctx.state = ctx.now + millis), 'wall');
      return verdict;
    },
    onTimer(_, ctx) {
      if (ctx.state !== undefined) ctx.timers.delete(ctx.state, 'wall');
      ctx.state = undefined;
      return 'fire';
    },
    onMerge(times, ctx) {
      if (!hasClosed(ctx.closesAt, ctx.watermark)) keepEarliest(times, ctx, 'wall');
    },
    hooks({ context, timers }) {
      const { queue } = timers.wall;
      // A stored wait that is too long was begun while the wall clock was ahead.
      const now = Math.max(context.now(), (queue.next() ?? -Infinity) - millis);
      context.setClock(startingAt(now, monotonicClock));
      return {
        // A window has a wall timer for just as long as it has changed since its last result.
        hasten() {
          for (let left = queue.size; left > 0 && queue.next() !== undefined; left--) queue.fireNext();
        },
      };
    },
  };
  return trigger;
}

/**
 * Fires when `delta(reference, event)` exceeds `threshold`. The reference is the window's first event, and then each
 * event that fires. It cannot merge, so it does not work with sessions.
 *
 * @example
 * ```ts
 * windowBy(globalWindow(), count(), { trigger: deltaTrigger(5, (a, b) => Math.abs(a.price - b.price)) });
 * ```
 */
export function deltaTrigger<T>(
  threshold: number,
  delta: (reference: T, value: T) => number,
): Trigger<T, unknown> {
  const measure = checkedDelta('deltaTrigger', threshold, delta);
  const trigger: Trigger<T, unknown, { reference: T }> = {
    name: 'deltaTrigger',
    onElement(value, ctx) {
      const fires = ctx.state !== undefined && measure(ctx.state.reference, value) > threshold;
      if (fires || !ctx.state) ctx.state = { reference: value };
      return fires ? 'fire' : 'continue';
    },
  };
  return trigger;
}

/**
 * Fires when `trigger` does, and then empties the window, so that each result covers only the events since the last.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1h'), count(), { trigger: purging(countTrigger(100)) }); // 100, 100, …
 * ```
 */
export function purging<T, W, S>(trigger: Trigger<T, W, S>): Trigger<T, W, S> {
  checkFunction('purging', 'trigger.onElement', (trigger as { onElement?: unknown } | undefined)?.onElement);
  const thenPurge = (verdict: Verdict): Verdict => (verdict === 'fire' ? 'fireAndPurge' : verdict);
  const wrapper: Trigger<T, W, S> & HookedTrigger = {
    hooks: (trigger as HookedTrigger).hooks,
    name: trigger.name,
    needsTime: trigger.needsTime,
    onElement: (value, ctx) => thenPurge(trigger.onElement(value, ctx)),
    onTimer: (timer, ctx) => (trigger.onTimer ? thenPurge(trigger.onTimer(timer, ctx)) : 'continue'),
    ...(trigger.onMerge && { onMerge: trigger.onMerge.bind(trigger) }),
  };
  return wrapper;
}

function keepEarliest(times: number[], ctx: TriggerContext<unknown, number>, domain: 'event' | 'wall'): void {
  if (times.length > 0) ctx.timers.set((ctx.state = times.reduce((a, b) => Math.min(a, b))), domain);
}
