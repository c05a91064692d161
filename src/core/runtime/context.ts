import { Alarm, type Clock } from '../../common/clock.js';
import { briefly, show, VERBOSE } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Cell, Tables, Timers } from '../../state/backend.js';
import { hasRunAhead, type Sink } from './channel.js';
import type { Context, Engine, TimeDomain, TimerQueue } from './engine.js';
import type { Lineage } from './lineage.js';
import type { Mailbox } from './mailbox.js';

/** What every stateful operator stores about its input. */
export interface Progress {
  watermark: number;
  idle: boolean;
  late: number;
  invalid: number;
}

/** The part of a host that its contexts call. */
interface ContextHost<R> {
  readonly label: string;
  readonly lineage: Lineage;
  readonly out: Sink<R>;
  readonly mailbox: Mailbox;
  readonly engine: Engine<never> | undefined;
  raise(watermark: number): void;
  setIdle(isIdle: boolean): void;
  finish(flush: boolean): void;
  fail(error: unknown): void;
}

/** The time, timers and counters of one engine, from its opening to its closing. */
export class EngineContext<R> implements Context<R> {
  declare readonly label: string;
  declare readonly lineage: Lineage;
  declare readonly inJob: boolean;
  declare readonly out: Sink<R>;
  declare readonly state: Tables;
  declare readonly progress: Cell<Progress>;
  declare watermark: number;
  isRewinding = false;
  closed = false;
  /** The turn that the wall timers take. */
  readonly fireWallTimers = (): void => this.#wallAlarm.set(this.#fire('wall', this.now()));
  readonly #host: ContextHost<R>;
  readonly #timers: Record<TimeDomain, TimerQueue[]> = { event: [], wall: [] };
  readonly #alarms: Alarm[] = [];
  readonly #warned = new Set<string>();
  #clock: Clock | undefined;
  #wallAlarm: Alarm;
  #stopWatching: (() => void) | undefined;
  /** No event-time timer is earlier than this, so that most watermarks need not look. */
  #earliest = Infinity;

  constructor(host: ContextHost<R>, state: Tables) {
    this.#host = host;
    this.label = host.label;
    this.lineage = host.lineage;
    this.inJob = host.lineage.origins.length > 0;
    this.out = host.out;
    this.state = state;
    this.progress = state.cell<Progress>('progress', {
      watermark: -Infinity,
      idle: false,
      late: 0,
      invalid: 0,
    });
    this.watermark = this.progress.value.watermark;
    this.#wallAlarm = this.alarm(this.fireWallTimers);
  }

  /** Takes the new watermark, then fires the timers at or below it. */
  advance(watermark: number): void {
    this.watermark = this.progress.value.watermark = watermark;
    this.progress.touch();
    if (watermark >= this.#earliest) this.#earliest = this.#fire('event', watermark);
  }

  /** The time of the earliest event-time timer. */
  due(): number {
    return this.#first('event')?.next() ?? Infinity;
  }

  close(): void {
    this.closed = true;
    this.#stopWatching?.();
    for (const alarm of this.#alarms) alarm.set(Infinity);
  }

  get isIdle(): boolean {
    return this.progress.value.idle;
  }

  raise(watermark: number): void {
    this.#host.raise(watermark);
  }

  setIdle(isIdle: boolean): void {
    this.#host.setIdle(isIdle);
  }

  /**
   * Time goes on by as much again as it was ahead. A flush would also end what the mistake has not touched, such as
   * this month's window or a count that keeps no time.
   */
  rewind(watermark: number, maxAhead: number | undefined): void {
    const { engine, mailbox } = this.#host;
    const now = mailbox.now();
    if (!hasRunAhead(this.watermark, watermark, now, maxAhead)) return;
    this.guard(() => {
      this.isRewinding = true;
      this.advance(2 * this.watermark - now);
      engine?.advance?.(this.watermark);
      this.isRewinding = false;
      this.advance(-Infinity);
      engine?.rewind?.();
      this.raise(watermark);
    });
  }

  end(flush: boolean): void {
    this.#host.finish(flush);
  }

  now(clock = this.#clock): number {
    const { mailbox } = this.#host;
    if (!clock) return mailbox.now();
    const waited = mailbox.clock.now() - mailbox.now();
    return clock.now() - (waited > 0 ? waited : 0);
  }

  setClock(clock: Clock): void {
    this.#clock = clock;
    this.#wallAlarm.set(Infinity);
    this.#wallAlarm = this.alarm(this.fireWallTimers, clock);
    this.#wallAlarm.set(this.#fire('wall', -Infinity));
  }

  timers<K extends Key>(name: string, domain: TimeDomain, onFire: (key: K, time: number) => void): Timers<K> {
    return this.queue(domain, (onEarlier) => this.state.timers(name, onFire, onEarlier));
  }

  queue<Q extends TimerQueue>(domain: TimeDomain, open: (onEarlier: (time: number) => void) => Q): Q {
    const timers = open((time) => {
      if (domain === 'event') this.#earliest = Math.min(this.#earliest, time);
      else if (time < this.#wallAlarm.time && !this.closed) this.#wallAlarm.set(time);
    });
    this.#timers[domain].push(timers);
    return timers;
  }

  alarm(ring: () => void, clock = this.#host.mailbox.clock): Alarm {
    const alarm = new Alarm(clock, () => this.turn(ring));
    this.#alarms.push(alarm);
    return alarm;
  }

  turn(task: () => void): void {
    this.#host.mailbox.take(() => this.guard(task));
  }

  afterTurn(task: () => void): void {
    this.#host.mailbox.takeFirst(() => this.guard(task));
  }

  /** Runs engine code within the current turn, unless the engine is closed. */
  guard(task: () => void): void {
    try {
      if (!this.closed) task();
    } catch (error) {
      this.#host.fail(error);
    }
    // The task may have set an alarm after something downstream had closed the engine.
    if (this.closed) this.close();
  }

  watch(atRest: () => void): () => void {
    return (this.#stopWatching = this.#host.mailbox.watch(atRest));
  }

  late<E>(event: E, onLate: ((event: E) => void) | undefined): void {
    this.count('late');
    if (onLate) return onLate(event);
    const message =
      VERBOSE &&
      `dropped an event behind the watermark ${this.watermark}: ${show(event)}. Raise maxDelay, or pass onLate.`;
    this.warn('late', message, event);
  }

  count(what: 'late' | 'invalid'): void {
    this.progress.value[what]++;
    this.progress.touch();
  }

  warn(topic: string, message: string | false, ...values: unknown[]): void {
    if (this.#warned.has(topic)) return;
    console.warn(
      `Tidemark: ${message ? `${this.label}: ${message}` : briefly(topic, this.label, ...values)}`,
    );
    this.#warned.add(topic);
  }

  /** Fires the timers up to `limit`, with any that those set, and returns the time of the next. */
  #fire(domain: TimeDomain, limit: number): number {
    while (!this.closed) {
      const timers = this.#first(domain);
      const time = timers?.next() ?? Infinity;
      if (!timers || time > limit) return time;
      timers.fireNext();
    }
    return Infinity;
  }

  #first(domain: TimeDomain): TimerQueue | undefined {
    let first: TimerQueue | undefined;
    let earliest = Infinity;
    for (const timers of this.#timers[domain]) {
      const time = timers.next();
      if (time === undefined || (first && time >= earliest)) continue;
      first = timers;
      earliest = time;
    }
    return first;
  }
}
