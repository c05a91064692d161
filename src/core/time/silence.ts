import type { Alarm } from '../../common/clock.js';
import type { Cell } from '../../state/backend.js';
import { isLate } from '../runtime/channel.js';
import type { Context } from '../runtime/engine.js';
import { Pacer } from '../runtime/pacer.js';
import { monotonicClock } from '../rxjs/stream.js';

/** `heardAt` is the wall time at which event time stood at `newest`, kept only where silence matters. */
export type Time = Cell<{ newest: number; heardAt: number }>;

export interface SilenceSettings {
  maxDelay: number;
  advanceAfter: number;
  idleAfter: number;
  /** The shortest silence that has an effect. */
  patience: number;
}

/** The two clocks may differ by this much before the wall clock is taken to have been set. */
const STEP = 1000;

/** Does what `advanceAfter` and `idleAfter` ask for. Its own times are on the monotonic clock. */
export class Silence {
  readonly #context: Context<never>;
  readonly #settings: SilenceSettings;
  readonly #time: Time;
  readonly #alarm: Alarm;
  readonly #pacer: Pacer;
  readonly #isLive: boolean;
  /** When the last event came. */
  #heardAt: number;
  /** When the last event came that was not late. Event time was then `#lead` beyond the newest timestamp. */
  #since: number;
  #lead = 0;
  /** The timestamp of the first event since then that was late, though it was the newest. */
  #firstLate = Infinity;
  /** The wall time of the last event, if more in that millisecond would change nothing. */
  #burst = NaN;

  constructor(context: Context<never>, settings: SilenceSettings, time: Time) {
    const { newest, heardAt } = time.value;
    const check = (): void => this.check();
    this.#context = context;
    this.#settings = settings;
    this.#time = time;
    this.#alarm = context.alarm(check, monotonicClock);
    this.#pacer = new Pacer(context, monotonicClock, check);
    this.#isLive = context.lineage.origins.every(({ replayable }) => !replayable);
    // What a replayable source produced while the job was closed is still to be read, so that was no silence.
    const closedFor = this.#isLive ? Math.max(context.now() - heardAt, 0) || 0 : 0;
    this.#since = this.#heardAt = context.now(monotonicClock) - closedFor;
    if (!this.#isLive) this.#lead = Math.max(context.watermark + settings.maxDelay + 1 - newest, 0) || 0;
  }

  /** Call it before the event goes downstream. */
  hear(timestamp: number): void {
    const context = this.#context;
    const wall = context.now();
    if (wall === this.#burst) return;
    const { advanceAfter, patience } = this.#settings;
    const time = this.#time.value;
    const now = (this.#heardAt = context.now(monotonicClock));
    context.setIdle(false);
    // Time has run on even if nothing downstream was due, and even if the alarm has had no chance to ring.
    if (this.#isLive && now - this.#since >= advanceAfter) this.#runOn();
    this.#time.touch();
    this.#alarm.set(Math.min(now + patience, this.#alarm.time));

    if (this.#isStraggler(timestamp)) {
      const rise = Math.max(timestamp - time.newest, 0);
      this.#lead -= rise;
      time.heardAt += rise;
      if (this.#isLive) return;
      // It may be the first of a backlog, so time waits for another silence, and then goes on from where it is.
      if (this.#pacer.isRunning) this.#lead += now - this.#since;
    } else {
      this.#lead = 0;
      this.#firstLate = Infinity;
      this.#burst = time.heardAt = wall;
    }
    this.#since = now;
    this.#pacer.stop();
  }

  check(): void {
    const context = this.#context;
    const { advanceAfter, idleAfter } = this.#settings;
    const now = context.now(monotonicClock);
    // A test has fixed the wall clock, so that there is no telling how long the burst went on.
    if (context.now() === this.#burst) this.#since = this.#heardAt = now;
    this.#burst = NaN;
    const quietSince = Math.min(now, quietSinceOf(context));
    const advanceAt = (this.#since = Math.max(this.#since, quietSince)) + advanceAfter;
    const idleAt = Math.max(this.#heardAt, quietSince) + idleAfter;
    if (now >= advanceAt) this.#runOn();
    else this.#pacer.stop();
    if (now >= idleAt) context.setIdle(true);
    this.#alarm.set(Math.min(...[advanceAt, idleAt].filter((deadline) => deadline > now)));
    this.noteStep();
  }

  /** Keeps a step of the wall clock from passing for silence after a restart. */
  noteStep(): void {
    const context = this.#context;
    const heardAt = context.now() - context.now(monotonicClock) + this.#since - this.#lead;
    if (!this.#isLive || Math.abs(heardAt - this.#time.value.heardAt) <= STEP) return;
    const isKnown = !Number.isNaN(this.#time.value.heardAt);
    this.#time.value.heardAt = heardAt;
    if (isKnown) this.#time.touch();
  }

  /** A late event says nothing of the time, unless a run of them shows that the sender's own time has fallen behind. */
  #isStraggler(timestamp: number): boolean {
    const { advanceAfter } = this.#settings;
    if (!isLate(timestamp, this.#context.watermark) || advanceAfter === Infinity) return false;
    if (timestamp <= this.#time.value.newest) return true;
    this.#firstLate = Math.min(this.#firstLate, timestamp);
    return timestamp - this.#firstLate < advanceAfter;
  }

  #runOn(): void {
    const lag = this.#since - this.#time.value.newest - this.#lead + this.#settings.maxDelay + 1;
    if (!Number.isFinite(lag)) return;
    this.#pacer.start(lag);
    this.#pacer.catchUp();
  }
}

/** Since when none of the sources has had anything to give. `Infinity` while one has a backlog. */
export function quietSinceOf({ lineage: { origins } }: Context<never>): number {
  const quiet = origins.flatMap((origin) => origin.quietSince() ?? []);
  // Sources that have all ended without ending this are about to be repeated, and may have a backlog by then.
  return origins.length > 0 && quiet.length === 0 ? Infinity : Math.max(...quiet);
}
