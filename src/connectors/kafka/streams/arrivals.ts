import { show, TidemarkError } from '../../../common/errors.js';
import type { Replayed } from '../../../job/source/replay.js';
import type { Chunk, Fetched } from '../client/fetcher.js';
import type { TaskContext } from './context.js';
import { type Entry, FORMAT, type Message, type Progress } from './messages.js';
import type { Arrival } from './receiver.js';
import type { Position } from './source.js';

const isProgress = (entry: Entry | undefined): entry is Progress =>
  typeof entry === 'object' && 'type' in entry && entry.type === 'progress';

/**
 * Gives the test of whether anything has been written to a sender's partitions since it said that it was idle.
 * Then it is not: one that is slow, moving or dead would find its events late once it came to them.
 */
export function inputTest(
  { cluster }: TaskContext,
  signal: AbortSignal,
): (sender: number, idleAt: Progress['idleAt']) => Promise<boolean> {
  const ends = new Map<string, Promise<number>>();
  return async (sender, idleAt) => {
    for (const [input, offset] of idleAt ?? []) {
      const name = `${input} ${sender}`;
      const ask = (): Promise<number> => cluster.offsetOf(input, sender, 'end');
      if (!ends.has(name))
        ends.set(name, cluster.persist(`find the end of topic ${show(input)}`, signal, ask));
      if (((await ends.get(name)) as number) > offset) return true;
    }
    return false;
  };
}

/** The events in a chunk of a shuffle's topic. */
export async function arrivalsOf(
  task: TaskContext,
  topic: string,
  { records }: Chunk,
  [fromOffset, fromIndex, topicId]: Position,
  signal: AbortSignal,
): Promise<Replayed<Arrival, Position>[]> {
  const hasInput = inputTest(task, signal);
  const arrivals: Replayed<Arrival, Position>[] = [];
  for (const record of records) {
    const [, version, sender, entries] = messageOf(task, topic, record);
    for (let index = record.offset === fromOffset ? fromIndex : 0; index < entries.length; index++) {
      let entry = entries[index] as Entry;
      if (isProgress(entry) && entry.idleAt && (await hasInput(sender, entry.idleAt)))
        entry = { ...entry, idleAt: null };
      arrivals.push({ value: { sender, version, entry }, offset: [record.offset, index + 1, topicId] });
    }
  }
  return arrivals;
}

export function messageOf(
  { codec, cluster, where, tasks }: TaskContext,
  topic: string,
  { value, offset }: Fetched,
): Message {
  const place = `${where}: topic ${show(topic)}, offset ${offset}`;
  const text = String(value);
  const [, format, version, sender] = (/^\[(\d+),(\d+),(\d+),/.exec(text) ?? []).map(Number);
  if (format === undefined || version === undefined || !((sender as number) < tasks)) {
    const cure = 'Nothing else may write to it. Give the worker a new name.';
    throw new TidemarkError('STORE_DAMAGED', `${place} has ${show(text)}, which no task has sent. ${cure}`);
  }
  if (format > FORMAT || version > (cluster.settings.job.version ?? 1)) {
    const problem = `was written by a newer release (format ${format}, version ${version}). Run that one here too.`;
    throw new TidemarkError('STORE_NEWER', `${place} ${problem}`);
  }
  return codec.decode(text) as Message;
}
