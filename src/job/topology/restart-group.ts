import { Alarm } from '../../common/clock.js';
import { show } from '../../common/errors.js';
import type { Origin } from '../../core/runtime/lineage.js';
import type { Mailbox } from '../../core/runtime/mailbox.js';
import type { Topology } from './topology.js';

/** How long pipelines wait for one that may never come back, as with `catchError(() => NEVER)`. */
const PATIENCE = 60_000;

/** A pipeline that is still subscribed, though sources of its have stopped. */
interface Absence {
  /** The replayable ones. Others that these have cut off wait for it. */
  readonly sources: readonly string[];
  /** The sources whose end has cut it off. */
  readonly causes: readonly string[];
  /** There once it is back, and waits for the others. */
  connect?: () => void;
}

/** A connection that a pipeline has lost. */
export interface Loss {
  readonly absence: Absence;
  /** The pipeline is back, and connects once those that it waits for are too. */
  rejoin(connect: () => void): void;
  /** It has gone for good. */
  forget(): void;
}

interface RestartingJob {
  readonly mailbox: Mailbox;
  readonly topology: Topology;
  readonly stopped: unknown;
}

/**
 * Behind a `retry` or `repeat` with a delay, each subscriber comes back on a timer of its own, and the first would
 * read a replayable source's backlog alone. So those that lost a source together connect again together.
 */
export class RestartGroup {
  readonly #job: RestartingJob;
  readonly #absences = new Set<Absence>();
  readonly #deadline: Alarm;
  #hasWarned = false;

  constructor(job: RestartingJob) {
    this.#job = job;
    this.#deadline = new Alarm(job.mailbox.clock, () => {
      this.#warn(this.#waiting().flatMap((absence) => this.#awaitedBy(absence)));
      this.#release([...this.#absences]);
    });
  }

  /** `earlier` is the pipeline's last loss, which this one replaces. */
  lose(origins: readonly Origin[], earlier: Loss | undefined): Loss | undefined {
    if (!origins.some(({ replayable }) => replayable)) return undefined;
    if (earlier) this.#absences.delete(earlier.absence);
    const absence = this.#note(origins);
    const missed = this.#watch(origins);
    return {
      absence,
      rejoin: (connect) => {
        absence.connect = () => {
          this.#warn(missed());
          connect();
        };
        this.#absences.add(absence);
        this.review();
      },
      forget: () => this.#forget(absence),
    };
  }

  linger(origins: readonly Origin[]): () => void {
    const absence = this.#note(origins);
    return () => this.#forget(absence);
  }

  /** Connects those that need wait no longer. After the turn, by when every subscriber has heard of a source's end. */
  review(): void {
    this.#job.mailbox.between(() => {
      this.#release(
        this.#waiting().filter((absence) => this.#job.stopped || !this.#awaitedBy(absence).length),
      );
      if (this.#waiting().length === 0) this.#deadline.set(Infinity);
      else if (this.#deadline.time === Infinity) this.#deadline.setDelay(PATIENCE);
    });
  }

  #waiting(): Absence[] {
    return [...this.#absences].filter(({ connect }) => connect);
  }

  #awaitedBy({ causes }: Absence): string[] {
    const away = [...this.#absences].filter(({ connect }) => !connect);
    return causes.filter((id) => away.some(({ sources }) => sources.includes(id)));
  }

  #note(origins: readonly Origin[]): Absence {
    const { sources } = this.#job.topology;
    const stopped = origins.filter(({ id }) => !sources.get(id)?.isRunning);
    // A source that has stopped in this turn has not left yet. Behind `mapAsync` all have, and any may be the cause.
    const haveAllLeft = !origins.some(({ id }) => sources.has(id));
    const absence = {
      sources: replayableIds(stopped),
      causes: replayableIds(stopped).filter((id) => haveAllLeft || sources.has(id)),
    };
    this.#absences.add(absence);
    return absence;
  }

  /** The result gives the replayable sources that have moved on since, other than by a change of the job's state. */
  #watch(origins: readonly Origin[]): () => string[] {
    const { topology } = this.#job;
    const { pauses } = topology;
    const counts = replayableIds(origins).map((id) => ({ id, events: topology.eventsOf(id) }));
    return () =>
      counts
        .filter(({ id, events }) => pauses === topology.pauses && events !== topology.eventsOf(id))
        .map(({ id }) => id);
  }

  #forget(absence: Absence): void {
    if (this.#absences.delete(absence)) this.review();
  }

  #release(absences: Absence[]): void {
    for (const absence of absences) if (this.#absences.delete(absence)) absence.connect?.();
  }

  #warn(sources: string[]): void {
    if (this.#hasWarned || sources.length === 0) return;
    this.#hasWarned = true;
    console.warn(
      `Tidemark: source ${show(sources[0])}: other pipelines read on while one is cut off, so that one misses ` +
        'events. Put retry or repeat right behind job.replayable, before the pipelines branch.',
    );
  }
}

function replayableIds(origins: readonly Origin[]): string[] {
  return origins.filter(({ replayable }) => replayable).map(({ id }) => id);
}
