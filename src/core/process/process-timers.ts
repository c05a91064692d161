import { errorOf, show, VERBOSE } from '../../common/errors.js';
import { type Key, type KeyId, keyId } from '../../common/keys.js';
import { checkChoice } from '../../common/options.js';
import type { Cell } from '../../state/backend.js';
import type { TimeDomain } from '../runtime/engine.js';
import { type KeyTimers, openKeyTimers } from './key-timers.js';
import type { HandlerScope } from './scope.js';

/** The timers of the current key: at most one for each time and domain. */
export interface ProcessTimers {
  /** Has `onTimer` called once the watermark (`'event'`, the default) or the clock (`'wall'`) reaches `time`. */
  set(time: number, domain?: TimeDomain): void;
  delete(time: number, domain?: TimeDomain): void;
}

export interface ProcessTimer {
  readonly time: number;
  readonly domain: TimeDomain;
}

const DOMAINS = ['event', 'wall'] as const;

type OnFire = (key: Key, timer: ProcessTimer, timestamp: number) => void;

/** How many timers may fire while time gets no further: this many, and some more for each that was pending. */
const MAX_FIRINGS = 100_000;
const MAX_FIRINGS_PER_TIMER = 100;

/** How many timers a key's timers may set while event time runs on for a rewind. A heartbeat would never stop. */
const MAX_CHAIN_IN_REWIND = 100;

export class UserTimers implements ProcessTimers {
  readonly #scope: HandlerScope;
  readonly #onFire: OnFire | undefined;
  readonly #queues: Record<TimeDomain, KeyTimers>;
  /** The newest timestamp that has set a wall-time timer. What those emit is stamped no earlier. */
  readonly #stamp: Cell<{ newest: number }>;
  /** During a rewind: how many timers each key's timers have set, and those that are kept for when it is over. */
  readonly #chains = new Map<KeyId, number>();
  readonly #deferred = new Map<KeyId, { key: Key; delay: number }>();
  #firing: TimeDomain | undefined;
  #reached = { event: -Infinity, wall: -Infinity };
  #firingsLeft = { event: 0, wall: 0 };

  constructor(scope: HandlerScope, onFire: OnFire | undefined) {
    const { context } = scope;
    const open = (domain: TimeDomain): KeyTimers =>
      openKeyTimers(context, domain, (key, time) => this.#fire(key, { time, domain }));
    this.#scope = scope;
    this.#onFire = onFire;
    this.#queues = { event: open('event'), wall: open('wall') };
    this.#stamp = context.state.cell('stamp', { newest: -Infinity });
  }

  set(time: number, domain: TimeDomain = 'event'): void {
    const { key, timestamp, context } = this.#scope;
    const due = this.#checked(time, domain);
    if (!this.#onFire)
      throw errorOf(
        'INVALID_OPTION',
        VERBOSE && `${context.label}: a timer was set, so onTimer must be given.`,
        context.label,
      );
    if (domain === 'event' && due < Infinity && !context.lineage.timed) {
      const cure = "Put withWatermark before it, or use the clock: timers.set(ctx.now + delay, 'wall').";
      throw errorOf(
        'NO_TIME',
        VERBOSE && `${context.label}: an event-time timer needs event time. ${cure}`,
        context.label,
      );
    }
    if (domain === 'wall' && timestamp > this.#stamp.value.newest) {
      this.#stamp.value.newest = timestamp;
      this.#stamp.touch();
    }
    if (context.isRewinding && domain === 'event' && this.#defer(key, due)) return;
    if (this.#firing !== domain) this.#reached[domain] = -Infinity;
    this.#queues[domain].set(key, due);
  }

  delete(time: number, domain: TimeDomain = 'event'): void {
    const due = this.#checked(time, domain);
    const { key, context } = this.#scope;
    this.#queues[domain].delete(key, due);
    if (context.isRewinding && domain === 'event') this.#deferred.delete(keyId([key, due]));
  }

  /** Event time starts again from the present, and so do the chains of timers that were still going on. */
  rewind(): void {
    const now = this.#scope.context.now();
    for (const { key, delay } of this.#deferred.values()) this.#queues.event.set(key, now + delay);
    this.#deferred.clear();
    this.#chains.clear();
    this.#reached.event = this.#stamp.value.newest = -Infinity;
    this.#stamp.touch();
  }

  *keys(): Iterable<Key> {
    for (const domain of DOMAINS) yield* this.#queues[domain].keys();
  }

  forget(key: Key): void {
    for (const domain of DOMAINS) this.#queues[domain].forget(key);
  }

  /** Keeps back a timer that is set in a rewind, if its chain has gone on long enough or would stay in the future. */
  #defer(key: Key, due: number): boolean {
    const { timestamp, context } = this.#scope;
    const length = (this.#chains.get(keyId(key)) ?? 0) + 1;
    this.#chains.set(keyId(key), length);
    if (this.#firing !== 'event' || (length <= MAX_CHAIN_IN_REWIND && due <= context.watermark)) return false;
    this.#deferred.set(keyId([key, due]), { key, delay: due - timestamp });
    return true;
  }

  #checked(time: number, domain: TimeDomain): number {
    const { label } = this.#scope.context;
    if (domain !== 'event' && domain !== 'wall') checkChoice(label, 'domain', domain, DOMAINS);
    // `ctx.watermark + 1` is -Infinity at first, which is no timestamp for what the timer emits.
    if (typeof time === 'number' && !Number.isNaN(time))
      return Math.max(Math.floor(time), Number.MIN_SAFE_INTEGER);
    const problem = `got a timer at ${show(time)}. Give epoch milliseconds, such as ctx.timestamp + 5000.`;
    throw errorOf('INVALID_TIMESTAMP', VERBOSE && `${label}: ${problem}`, label, time);
  }

  #fire(key: Key, timer: ProcessTimer): void {
    const { watermark } = this.#scope.context;
    this.#refuseEndlessChain(key, timer);
    const timestamp =
      timer.domain === 'event' ? timer.time : Math.max(watermark + 1, this.#stamp.value.newest);
    this.#firing = timer.domain;
    this.#onFire?.(key, timer, timestamp);
    this.#firing = undefined;
  }

  /** Timers that set timers end by outrunning the watermark or the clock, which none can do in a flush. */
  #refuseEndlessChain(key: Key, { time, domain }: ProcessTimer): void {
    const { label, watermark } = this.#scope.context;
    const isFlush = domain === 'event' && watermark === Infinity;
    const progress = isFlush ? Infinity : time;
    if (progress > this.#reached[domain]) {
      this.#reached[domain] = progress;
      this.#firingsLeft[domain] = MAX_FIRINGS + MAX_FIRINGS_PER_TIMER * (this.#queues[domain].count() + 1);
    }
    if (this.#firingsLeft[domain]-- > 0) return;
    const cure = isFlush
      ? 'The input has ended, so every timer is due: set the next only while ctx.watermark < Infinity.'
      : 'Set the next one later than the one that is firing.';
    const problem = `timers keep setting timers that are already due, the last for the key ${show(key)} at ${time}.`;
    throw errorOf('LIMIT_REACHED', VERBOSE && `${label}: ${problem} ${cure}`, label, key, time);
  }
}
