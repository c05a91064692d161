import { Alarm } from '../common/clock.js';
import { show } from '../common/errors.js';
import type { Scope } from '../core/channel.js';
import type { Connector, Origin } from '../core/job-link.js';
import type { Run } from '../core/run.js';
import type { Members } from './members.js';

/** How long pipelines wait for one that may never come back, as with `catchError(() => NEVER)`. */
const PATIENCE = 60_000;

/** A subscription to an RxJS operator that has lost a replayable source with all its other subscribers. */
interface Absence {
  readonly sources: readonly string[];
  /** There once it is back, and waits for the others. */
  connect?: () => void;
}

/**
 * Behind a `retry` or `repeat` with a delay, each subscriber comes back on a timer of its own, and the first would
 * read a replayable source's backlog alone. So those that lost a source together connect again together.
 */
export class Reunion {
  readonly #run: Run;
  readonly #members: Members;
  readonly #absences = new Set<Absence>();
  readonly #deadline: Alarm;
  #hasWarned = false;

  constructor(run: Run, members: Members) {
    this.#run = run;
    this.#members = members;
    this.#deadline = new Alarm(run.clock, () => this.#release([...this.#absences]));
  }

  connector(origins: readonly Origin[], output: Scope): Connector {
    const ids = origins.filter(({ replayable }) => replayable).map(({ id }) => id);
    if (ids.length === 0) return (_, connect) => connect();
    const members = this.#members;
    let lost: { absence: Absence; pauses: number; counts: number[] } | undefined;
    output.add(() => lost && this.#absences.delete(lost.absence) && this.#review());

    return (input, connect) => {
      const before = lost;
      input.add(() => {
        if (output.closed) return;
        if (lost) this.#absences.delete(lost.absence);
        const absence = { sources: ids.filter((id) => !members.sources.get(id)?.isRunning) };
        lost = { absence, pauses: members.pauses, counts: ids.map((id) => members.eventsOf(id)) };
        this.#absences.add(absence);
      });
      if (!before) return connect();
      before.absence.connect = () => {
        const missed = ids.find((id, index) => members.eventsOf(id) !== before.counts[index]);
        if (missed !== undefined && members.pauses === before.pauses) this.#warn(missed);
        connect();
      };
      this.#absences.add(before.absence);
      this.#review();
    };
  }

  /** After the turn, by which time every subscriber has heard of the source's end. */
  #review(): void {
    this.#run.between(() => {
      const all = [...this.#absences];
      const awaited = new Set(all.flatMap(({ sources, connect }) => (connect ? [] : sources)));
      const back = all.filter(({ connect }) => connect);
      const ready = back.filter(({ sources }) => !sources.some((id) => awaited.has(id)));
      if (ready.length === back.length) this.#deadline.set(Infinity);
      else if (this.#deadline.time === Infinity) this.#deadline.setDelay(PATIENCE);
      this.#release(ready);
    });
  }

  #release(absences: Absence[]): void {
    for (const absence of absences) if (this.#absences.delete(absence)) absence.connect?.();
  }

  #warn(source: string): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    console.warn(
      `Tidemark: source ${show(source)}: other pipelines read on while one waited in retry or repeat, so that one ` +
        'has missed events. Put retry or repeat right behind job.replayable, before the pipelines branch.',
    );
  }
}
