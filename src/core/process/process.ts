import type { Observable, OperatorFunction } from 'rxjs';
import type { Key, Keyed } from '../../common/keys.js';
import { checkCallbacks, checkFunction, checkOptions } from '../../common/options.js';
import type { Given } from '../../common/types.js';
import type { StateOptions } from '../runtime/engine.js';
import { checkStateOptions, stateful } from '../rxjs/stateful.js';
import { declarationsOf, type StateDeclaration } from './declaration.js';
import { type ProcessContext, ProcessEngine, type Program } from './process-engine.js';
import type { ProcessTimer } from './process-timers.js';
import { type Sided, withRightSide } from './sides.js';
import { migrateStates } from './states.js';

/** Returns its outputs in an array, or yields them, or has none. A string is not taken for its characters. */
type Handler<T, K, S, R> = (
  input: T,
  context: ProcessContext<K, NoInfer<S>>,
) => (Iterable<R> & object) | void;

interface Handlers<K, S, TimerOutput> {
  /** The states, under the names by which they are stored and found in `ctx.state`. */
  state?: { [Name in keyof S]: StateDeclaration<S[Name]> };
  onTimer?: Handler<ProcessTimer, K, S, TimerOutput>;
}

/**
 * Runs your code on each event and timer, with state and timers for the event's key.
 * Each output gets that key, and the timestamp of the event or timer.
 *
 * @example
 * ```ts
 * keyedProcess({
 *   state: { total: valueState(0) },
 *   *onEvent(order, { state }) {
 *     state.total.set(state.total.get() + order.price);
 *     yield state.total.get();
 *   },
 * });
 * ```
 */
export function keyedProcess<K extends Key, T, S = object, A = never, B = never>(
  handlers: Handlers<K, S, B> & { onEvent: Handler<T, K, S, A> },
  options: StateOptions = {},
): OperatorFunction<Keyed<K, T>, Keyed<K, Given<A | B>>> {
  return processWith('keyedProcess', handlers, ['onEvent'], options, {
    keyOf: ({ key }) => key,
    onEvent: ({ value }, context) => handlers.onEvent(value, context),
    toResult: keyed<K, A | B>,
  });
}

/**
 * `keyedProcess` on two keyed inputs, which share the state and timers of a key. Events are handled as they arrive,
 * and the watermark is that of the inputs' `union`.
 *
 * @example
 * ```ts
 * order$.pipe(coProcess(rate$, {
 *   state: { rate: valueState(1) },
 *   onLeft: (order, { state }) => [order.price * state.rate.get()],
 *   onRight: (rate, { state }) => state.rate.set(rate),
 * }));
 * ```
 */
export function coProcess<K extends Key, Left, Right, S = object, A = never, B = never, C = never>(
  right$: Observable<Keyed<K, Right>>,
  handlers: Handlers<K, S, C> & { onLeft: Handler<Left, K, S, A>; onRight: Handler<Right, K, S, B> },
  options: StateOptions = {},
): OperatorFunction<Keyed<K, Left>, Keyed<K, Given<A | B | C>>> {
  const name = 'coProcess';
  const operator = processWith(name, handlers, ['onLeft', 'onRight'], options, {
    keyOf: ({ key }: Sided<K, Left, Right>) => key,
    onEvent: ({ side, value }, context) =>
      side === 'left' ? handlers.onLeft(value, context) : handlers.onRight(value, context),
    toResult: keyed<K, A | B | C>,
  });
  return withRightSide(name, right$, operator);
}

/**
 * `keyedProcess` without keys: one set of states and timers for the whole operator, and plain values in and out.
 *
 * @example
 * ```ts
 * processEvents({
 *   state: { previous: valueState(0) },
 *   *onEvent(reading, { state }) {
 *     yield reading - state.previous.get();
 *     state.previous.set(reading);
 *   },
 * });
 * ```
 */
export function processEvents<T, S = object, A = never, B = never>(
  handlers: Handlers<null, S, B> & { onEvent: Handler<T, null, S, A> },
  options: StateOptions = {},
): OperatorFunction<T, Given<A | B>> {
  return processWith('processEvents', handlers, ['onEvent'], options, {
    keyOf: () => null,
    onEvent: (event, context) => handlers.onEvent(event, context),
    toResult: (_, output) => output as A | B,
  });
}

function keyed<K, V>(key: Key, value: unknown): Keyed<K, V> {
  return { key, value } as Keyed<K, V>;
}

function processWith<T, R, K, S>(
  name: string,
  handlers: Handlers<K, S, unknown>,
  required: readonly string[],
  options: StateOptions,
  adapter: Omit<Program<T, R, K, S>, 'declarations' | 'onTimer'>,
): OperatorFunction<T, R> {
  checkOptions(name, handlers, ['state', ...required, 'onTimer']);
  for (const handler of required) checkFunction(name, handler, Reflect.get(handlers, handler));
  checkCallbacks(name, { onTimer: handlers.onTimer });
  checkStateOptions(name, options);
  const declarations = declarationsOf(name, handlers.state);
  const program = { ...adapter, declarations, onTimer: handlers.onTimer?.bind(handlers) };

  return stateful(({ timed }) => ({
    name,
    options,
    keyed: name !== 'processEvents',
    needsTime: timed && declarations.some(([, { ttl }]) => ttl < Infinity),
    migrate: migrateStates,
    open: (context) => new ProcessEngine(context, program),
  }));
}
