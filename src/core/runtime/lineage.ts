import type { TableTraits } from './note.js';

/** A job's source, as operators see it. */
export interface Origin {
  readonly id: string;
  readonly replayable: boolean;
  /** Since when it has had nothing to give, on the monotonic clock. `Infinity` while it has a backlog or has failed, `undefined` once it has ended. */
  quietSince(): number | undefined;
}

/** What a stream knows of its events before anyone subscribes. */
export interface Lineage {
  /** Empty outside a job. */
  readonly origins: readonly Origin[];
  /** In a job: the namespaces of the nearest sources and stateful operators upstream. */
  readonly parents?: readonly string[];
  /** Whether they have timestamps. */
  readonly timed: boolean;
  /** Whether some of them have, as in a union with an input that has none. Watermarks come all the same. */
  readonly isPartlyTimed?: boolean;
  /** How far their time may be beyond the clock. */
  readonly maxAhead?: number | undefined;
  /** Stands for the operator that gave them. Streams with the same one are branches of one flow of time. */
  readonly timeline?: object | undefined;
  /** Whether they come from global or count windows, which stamp their results with the end of time. */
  readonly isEndless?: boolean;
  /** There if they are results of windows that never merge away. None fires again once the watermark is this far past its timestamp. */
  readonly lateness?: number | undefined;
  /** There if they come from a live table. */
  readonly table?: TableTraits | undefined;
}

export const hasWatermarks = ({ timed, isPartlyTimed = false }: Lineage): boolean => timed || isPartlyTimed;
