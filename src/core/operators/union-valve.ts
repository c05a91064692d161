import { dueAfter, hasRunAhead, Relay, type Sink } from '../runtime/channel.js';
import type { StreamLineage } from '../runtime/job-link.js';
import { hasWatermarks, type Lineage } from '../runtime/lineage.js';
import type { Mailbox } from '../runtime/mailbox.js';
import { ranAhead } from '../time/rewind.js';

interface InputState {
  time: number;
  isIdle: boolean;
  ended: boolean;
}

interface Member extends InputState {
  /** All those, itself included, that are branches of the same flow of time. */
  readonly branches: readonly InputState[];
  /** It will never send a watermark, though others do. */
  readonly isUntimed: boolean;
  /** Its time is still that of a clock which another input has shown to be wrong. */
  isAhead: boolean;
}

const ABSENT: InputState = { time: -Infinity, isIdle: true, ended: false };

/** Combines the signals of several inputs. */
export class Valve<R> {
  readonly out: Sink<R>;
  readonly lineage: StreamLineage;
  readonly inputs: Member[] = [];
  watermark = -Infinity;
  readonly #where: string;
  readonly #mailbox: Mailbox;
  readonly #timelines = new Map<object, InputState[]>();
  #isIdle = false;
  #pauses: number | undefined;
  #shouldWarnOfUntimed: boolean;

  constructor(where: string, lineage: StreamLineage, out: Sink<R>, mailbox: Mailbox) {
    this.out = out;
    this.lineage = lineage;
    this.#where = where;
    this.#mailbox = mailbox;
    this.#pauses = lineage.job?.topology.pauses;
    this.#shouldWarnOfUntimed = !lineage.timed;
  }

  /** Returns the input's branches, which later inputs may join. */
  branchesOf(input: InputState, timeline: object = input): readonly InputState[] {
    const branches = this.#timelines.get(timeline) ?? [];
    this.#timelines.set(timeline, branches);
    branches.push(input);
    return branches;
  }

  /** Call it before each signal. After a reset or an import, time may be earlier, and every input says so anew. */
  forgetIfRestarted(): void {
    if (this.#pauses === this.lineage.job?.topology.pauses) return;
    this.#pauses = this.lineage.job?.topology.pauses;
    for (const input of this.inputs) {
      if (!input.ended) Object.assign(input, { time: -Infinity, isIdle: false, isAhead: false });
    }
    this.out.watermark((this.watermark = -Infinity));
    this.out.idle((this.#isIdle = false));
  }

  isAhead(watermark: number, time: number): boolean {
    return hasRunAhead(watermark, time, this.#mailbox.now(), this.lineage.maxAhead);
  }

  /** Starts event time again, if an input's time shows that it has run ahead. */
  rewindIfAhead(time: number, isNews: boolean): void {
    if (!this.isAhead(this.watermark, time)) return;
    const now = this.#mailbox.now();
    if (isNews) this.#warn(ranAhead(this.watermark, now) || `rewind: ${this.watermark}`);
    for (const input of this.inputs) input.isAhead = this.isAhead(input.time, time);
    this.out.watermark((this.watermark = Math.min(time, now) - (this.lineage.maxAhead ?? 0) - 1));
  }

  update(): void {
    let slowestActive = Infinity;
    let furthestResting: number | undefined;
    for (const input of this.inputs) {
      if (input.isUntimed) continue;
      const waitsForBranches = input.isIdle && !input.ended && input.branches.length > 1;
      const { time, isIdle, ended } = input.isAhead
        ? ABSENT
        : waitsForBranches
          ? asOne(input.branches)
          : input;
      if (time === Infinity) continue;
      if (isIdle || ended) furthestResting = Math.max(furthestResting ?? time, time);
      else slowestActive = Math.min(slowestActive, time);
    }
    // When all that remain are idle, time goes as far as any of them got, and a flushed input has no say.
    const resting = slowestActive === Infinity ? furthestResting : undefined;
    const watermark = resting ?? slowestActive;
    if (this.#isIdle && resting === undefined) this.out.idle((this.#isIdle = false));
    if (watermark > this.watermark) {
      if (this.#shouldWarnOfUntimed) this.#warnOfUntimed(watermark);
      this.out.watermark((this.watermark = watermark));
    }
    if (!this.#isIdle && resting !== undefined) this.out.idle((this.#isIdle = true));
  }

  /** Only once it makes a difference: where something fires that would otherwise have waited. */
  #warnOfUntimed(watermark: number): void {
    const isPassedOver = this.inputs.some(({ isUntimed, ended }) => isUntimed && !ended);
    if (!isPassedOver || watermark === Infinity || this.out.due() > watermark) return;
    this.#shouldWarnOfUntimed = false;
    this.#warn(
      'an input has no timestamps, so event time goes on without it. Give it withWatermark or withProcessingTime.',
    );
  }

  #warn(message: string): void {
    console.warn(`Tidemark: ${this.#where}: ${message}`);
  }
}

/** Branches of one stream hear of its time one after the other, and the first must not leave the others late. */
function asOne(branches: readonly InputState[]): InputState {
  const open = branches.filter(({ ended }) => !ended);
  const time = Math.min(...open.map((branch) => branch.time));
  return { time, isIdle: open.every(({ isIdle }) => isIdle), ended: false };
}

export class Input<T, R> extends Relay<T, R> implements Member {
  time = -Infinity;
  isIdle = false;
  ended = false;
  isAhead = false;
  onEnd: (() => void) | undefined;
  readonly branches: readonly InputState[];
  readonly isUntimed: boolean;
  /** Its own time has started again, with a warning. */
  #hasRewound = false;
  readonly #send: (value: T, timestamp: number) => void;
  readonly #valve: Valve<R>;

  constructor(valve: Valve<R>, lineage: Lineage, send: (value: T, timestamp: number) => void) {
    super(valve.out);
    this.branches = valve.branchesOf(this, lineage.timeline);
    this.isUntimed = hasWatermarks(valve.lineage) && !hasWatermarks(lineage);
    this.#send = send;
    this.#valve = valve;
    valve.inputs.push(this);
  }

  element(value: T, timestamp: number): void {
    this.isAhead = false;
    if (timestamp < this.#valve.watermark) this.#valve.rewindIfAhead(timestamp, !this.#hasRewound);
    this.#send(value, timestamp);
  }

  override watermark(time: number): void {
    const valve = this.#valve;
    valve.forgetIfRestarted();
    if (time > this.time) {
      this.time = time;
      if (this.#hasRewound && time < valve.watermark) valve.rewindIfAhead(time, false);
      valve.update();
    } else if (time < this.time && valve.isAhead(this.time, time)) {
      // Passed on with what it sends next, by when its other branches have fired what they had in the future.
      this.time = time;
      this.isAhead = false;
      this.#hasRewound = true;
    }
  }

  override idle(isIdle: boolean): void {
    this.#valve.forgetIfRestarted();
    this.isIdle = isIdle;
    this.#valve.update();
  }

  override due(): number {
    return dueAfter(this.time, this.out);
  }

  override end(flush: boolean): void {
    const { inputs } = this.#valve;
    this.#valve.forgetIfRestarted();
    this.ended = true;
    if (flush) Object.assign(this, { time: Infinity, isAhead: false });
    this.onEnd?.();
    if (inputs.every(({ ended }) => ended)) this.out.end(inputs.every(({ time }) => time === Infinity));
    // An end without a flush fires nothing by itself, though the others no longer wait for this input.
    else if (flush) this.#valve.update();
  }
}
