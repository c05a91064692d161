import { show } from '../../../common/errors.js';
import type { JobOrigin } from '../../../core/runtime/job-link.js';
import { Stream, toStream } from '../../../core/rxjs/stream.js';
import type { Replay, Replayed } from '../../../job/source/replay.js';
import { type Chunk, OutOfRange } from '../client/fetcher.js';
import { repartitioned, requireTopic } from '../client/topics.js';
import type { TaskContext } from './context.js';

/** Where a source goes on: the offset of a record, and within that the index of an event. A topic made anew has another id. */
export type Position = readonly [offset: number, index: number, topicId?: string | undefined];

/** The position in a partition that the topic does not have. */
export const ABSENT = -1;

/** What the broker has said longer ago than this does not show that a partition is quiet. */
const FRESH_MILLIS = 2000;

export interface PartitionSource<T> {
  readonly id: string;
  readonly topic: string;
  /** What to do about records that are gone: go on from the first that is left, or fail with this cure. */
  readonly onGap: 'skip' | { readonly cure: string };
  /** Is awaited before the events of each chunk are asked for. `from` is where the source stands. */
  eventsOf(
    chunk: Chunk,
    from: Position,
    signal: AbortSignal,
  ): Iterable<Replayed<T, Position>> | Promise<Iterable<Replayed<T, Position>>>;
}

/** The task's partition of a topic, as a source of its job. Where the topic has no such partition, time is over. */
export function partitionSource<T>(task: TaskContext, source: PartitionSource<T>): Stream<T> {
  const { job, partition, cluster, fetcher } = task;
  const { id, topic, onGap } = source;
  let emptyAt = -Infinity;
  let topicId: string | undefined;

  async function* chunksFrom(from: Position | undefined, signal: AbortSignal): AsyncGenerator<Chunk> {
    try {
      topicId = (await requireTopic(cluster, topic, 'read', signal)).id;
      if (from?.[2] && from[2] !== topicId) {
        const problem = `topic ${show(topic)} has been made anew, so the records after its task's offset are gone.`;
        throw new OutOfRange('SOURCE_GAP', `${cluster.settings.where}: ${problem}`);
      }
      yield* fetcher.read(topic, partition, from?.[0], signal);
    } catch (error) {
      if (!(error instanceof OutOfRange)) throw error;
      if (onGap !== 'skip') throw Object.assign(error, { message: `${error.message} ${onGap.cure}` });
      console.warn(`Tidemark: ${error.message} It goes on from the first that is left.`);
      yield* chunksFrom(undefined, signal);
    }
  }

  const read: Replay<T, Position> = async function* (after, { signal, setBacklog, setOffset }) {
    if (partition >= (task.widths.get(topic) ?? task.tasks)) return setOffset([ABSENT, 0]);
    let position = after;
    setBacklog(true);
    try {
      if (after?.[0] === ABSENT)
        throw repartitioned(cluster.settings, `topic ${show(topic)} has gained partitions`);
      await task.started;
      for await (const chunk of chunksFrom(after, signal)) {
        const { records, next, stable, end, askedAt } = chunk;
        if (records.length > 0) {
          emptyAt = -Infinity;
          const [offset, index] = position ?? [0, 0];
          await task.wakeSenders(signal);
          for (const event of await source.eventsOf(chunk, [offset, index, topicId], signal)) {
            yield event;
            if (task.isFull) await job.checkpoint();
          }
        }
        if (next !== position?.[0] || topicId !== position[2]) setOffset((position = [next, 0, topicId]));
        task.lags.set(topic, Math.max(0, end - next));
        emptyAt = next >= end ? askedAt : -Infinity;
        setBacklog(next < stable);
      }
    } catch (error) {
      if (signal.aborted) throw error;
      // A record that cannot be read leaves the state whole, so what came before it counts.
      await job.checkpoint().catch(() => {});
      task.abort(error);
      throw error;
    }
  };
  const event$ = job.replayable(id, read, { onEnd: 'flush' });

  // Neither an outage nor a pause of this process is a silence of the partition.
  return withOrigin(toStream('pipe', event$), (origin) => ({
    quietSince() {
      const since = origin.quietSince();
      return since === undefined || performance.now() - emptyAt < FRESH_MILLIS ? since : Infinity;
    },
  }));
}

/** A source's stream, with some of what operators ask of the source answered in another way. */
export function withOrigin<T>(
  { lineage, connect }: Stream<T>,
  change: (origin: JobOrigin) => Partial<JobOrigin>,
): Stream<T> {
  const origins = lineage.origins.map((origin) => ({ ...origin, ...change(origin) }));
  return new Stream({ ...lineage, origins }, connect);
}
