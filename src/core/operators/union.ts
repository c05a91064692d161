import type { Observable } from 'rxjs';
import { TidemarkError } from '../../common/errors.js';
import { check } from '../../common/options.js';
import { dueAfter, Lifetime, Relay, type Scope, type Sink } from '../runtime/channel.js';
import { LOST_CURES } from '../runtime/host.js';
import type { JobLink } from '../runtime/job-link.js';
import type { Mailbox } from '../runtime/mailbox.js';
import { Stream, toStream } from '../rxjs/stream.js';

/**
 * Merges streams and keeps their time. The watermark is the minimum over the inputs that are neither idle nor
 * finished. The inputs come from one job, or all from none.
 *
 * @example
 * ```ts
 * union(click$, scroll$).pipe(keyBy((e) => e.user), windowBy(session('30m'), count()));
 * ```
 */
export function union<T extends readonly unknown[]>(
  ...inputs: { [Index in keyof T]: Observable<T[Index]> }
): Observable<T[number]> {
  check(inputs.length > 0, 'union', 'inputs', 'one Observable or more', inputs);
  return merged('union', inputs, (value) => value);
}

/** The union of two inputs, which may be the same stream. Each side's function tags its events, and must not throw. */
export function unionOfSides<L, R, T>(
  where: string,
  left: Observable<L>,
  right: Observable<R>,
  fromLeft: (event: L) => T,
  fromRight: (event: R) => T,
): Observable<T> {
  return merged<L | R, T>(where, [left, right], (event, side) =>
    side ? fromRight(event as R) : fromLeft(event as L),
  );
}

function merged<T, R>(
  where: string,
  sources: readonly Observable<T>[],
  convert: (value: T, position: number) => R,
): Stream<R> {
  // A stream that is given twice is read once, so that it need not be repeatable.
  const inputs = [...new Set(sources)].map((source) => ({
    stream: toStream(where, source),
    positions: sources.flatMap((other, position) => (other === source ? [position] : [])),
  }));
  const lineages = inputs.map(({ stream }) => stream.lineage);
  const jobs = new Set(lineages.map(({ job }) => job));
  if (jobs.size > 1) {
    const problem = 'the inputs must all come from sources of one job, or none of them from a job.';
    throw new TidemarkError('NO_JOB', `${where}: ${problem} ${LOST_CURES}`);
  }
  const lineage = {
    job: lineages[0]?.job,
    origins: [...new Set(lineages.flatMap(({ origins }) => origins))],
    parents: [...new Set(lineages.flatMap(({ parents = [] }) => parents))],
    timed: lineages.every(({ timed }) => timed),
    timeline:
      new Set(lineages.map(({ timeline }) => timeline)).size === 1 ? lineages[0]?.timeline : undefined,
    isEndless: lineages.some(({ isEndless }) => isEndless),
    lateness: largest(lineages.map(({ lateness }) => lateness)),
    table: lineages.find(({ table }) => table)?.table,
  };

  return new Stream(lineage, (out, mailbox, scope) => {
    const valve = new Valve(out, lineage.job);
    const connections = inputs.map(({ stream, positions }) => ({
      stream,
      input: new Input<T, R>(valve, stream.lineage.timeline, (value, timestamp) => {
        for (const position of positions) out.element(convert(value, position), timestamp);
      }),
    }));
    for (const { stream, input } of connections) if (!scope.closed) connect(stream, input, mailbox, scope);
  });
}

/** There is none if any is missing. */
function largest(bounds: readonly (number | undefined)[]): number | undefined {
  return bounds.every((bound) => bound !== undefined) ? Math.max(...bounds) : undefined;
}

/** An input that can be replayed is read again if the job goes back to other state after its end, as in a reset. */
function connect<T, R>(stream: Stream<T>, input: Input<T, R>, mailbox: Mailbox, scope: Scope): void {
  const { job, origins } = stream.lineage;
  if (!job) return stream.connect(input, mailbox, scope);
  let reading = new Lifetime();
  const { topology, restartGroup } = job;
  let { pauses } = topology;
  const canReplay = origins.every(({ replayable }) => replayable);
  const readAgainIfDue = (): void => {
    if (!canReplay || !input.ended || pauses === topology.pauses) return;
    if (!origins.some(({ id }) => topology.isRewound(id))) return;
    pauses = topology.pauses;
    Object.assign(input, { ended: false, time: -Infinity, isIdle: false });
    mailbox.between(() => {
      reading.close();
      if (!scope.closed) stream.connect(input, mailbox, (reading = new Lifetime()));
    });
  };
  input.onEnd = () => {
    reading.add(restartGroup.linger(origins));
    // The end may have been held up by `mapAsync` over the restart.
    readAgainIfDue();
  };
  scope.add(() => reading.close());
  scope.add(topology.onRestart(readAgainIfDue));
  stream.connect(input, mailbox, reading);
}

interface InputState {
  time: number;
  isIdle: boolean;
  ended: boolean;
}

/** Combines the signals of several inputs. */
class Valve<R> {
  readonly out: Sink<R>;
  /** Each with all those, itself included, that are branches of the same flow of time. */
  readonly inputs: (InputState & { readonly branches: readonly InputState[] })[] = [];
  readonly #timelines = new Map<object, InputState[]>();
  #watermark = -Infinity;
  #isIdle = false;
  readonly #job: JobLink | undefined;
  #pauses: number | undefined;

  constructor(out: Sink<R>, job: JobLink | undefined) {
    this.out = out;
    this.#job = job;
    this.#pauses = job?.topology.pauses;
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
    if (this.#pauses === this.#job?.topology.pauses) return;
    this.#pauses = this.#job?.topology.pauses;
    for (const input of this.inputs) {
      if (!input.ended) Object.assign(input, { time: -Infinity, isIdle: false });
    }
    this.out.watermark((this.#watermark = -Infinity));
    this.out.idle((this.#isIdle = false));
  }

  update(): void {
    let slowestActive = Infinity;
    let furthestResting: number | undefined;
    for (const input of this.inputs) {
      const waitsForBranches = input.isIdle && !input.ended && input.branches.length > 1;
      const { time, isIdle, ended } = waitsForBranches ? asOne(input.branches) : input;
      if (time === Infinity) continue;
      if (isIdle || ended) furthestResting = Math.max(furthestResting ?? time, time);
      else slowestActive = Math.min(slowestActive, time);
    }
    // When all that remain are idle, time goes as far as any of them got, and a flushed input has no say.
    const resting = slowestActive === Infinity ? furthestResting : undefined;
    const watermark = resting ?? slowestActive;
    if (this.#isIdle && resting === undefined) this.out.idle((this.#isIdle = false));
    if (watermark > this.#watermark) this.out.watermark((this.#watermark = watermark));
    if (!this.#isIdle && resting !== undefined) this.out.idle((this.#isIdle = true));
  }
}

/** Branches of one stream hear of its time one after the other, and the first must not leave the others late. */
function asOne(branches: readonly InputState[]): InputState {
  const open = branches.filter(({ ended }) => !ended);
  const time = Math.min(...open.map((branch) => branch.time));
  return { time, isIdle: open.every(({ isIdle }) => isIdle), ended: false };
}

class Input<T, R> extends Relay<T, R> implements InputState {
  time = -Infinity;
  isIdle = false;
  ended = false;
  onEnd: (() => void) | undefined;
  readonly branches: readonly InputState[];
  readonly #send: (value: T, timestamp: number) => void;
  readonly #valve: Valve<R>;

  constructor(valve: Valve<R>, timeline: object | undefined, send: (value: T, timestamp: number) => void) {
    super(valve.out);
    this.branches = valve.branchesOf(this, timeline);
    this.#send = send;
    this.#valve = valve;
    valve.inputs.push(this);
  }

  element(value: T, timestamp: number): void {
    this.#send(value, timestamp);
  }

  override watermark(time: number): void {
    this.#valve.forgetIfRestarted();
    if (time <= this.time) return;
    this.time = time;
    this.#valve.update();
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
    if (flush) this.time = Infinity;
    this.onEnd?.();
    if (inputs.every(({ ended }) => ended)) this.out.end(inputs.every(({ time }) => time === Infinity));
    // An end without a flush fires nothing by itself, though the others no longer wait for this input.
    else if (flush) this.#valve.update();
  }
}
