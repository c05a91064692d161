import type { MonoTypeOperatorFunction } from 'rxjs';
import { show, TidemarkError } from '../../../common/errors.js';
import { invalidKey, isKey, type Key } from '../../../common/keys.js';
import { checkCallbacks, checkOptions } from '../../../common/options.js';
import { Relay, type Sink } from '../../../core/runtime/channel.js';
import type { JobLink } from '../../../core/runtime/job-link.js';
import { Stream, toStream } from '../../../core/rxjs/stream.js';
import { share } from '../../../job/topology/share.js';
import type { TaskContext } from './context.js';
import { bytesOf, partitionOf } from './placement.js';
import { failUnlessSkipped, notFromTask, unlessSkipped } from './writing.js';

export interface SinkOptions<T> {
  /** The record's key, which chooses its partition. Default: the result's own `key`, if it has one. */
  key?: ((result: T) => Key | undefined) | undefined;
  /** What to write in place of the whole result. `undefined` writes a tombstone. */
  value?: ((result: T) => unknown) | undefined;
}

/** `job` is the task's, also for a stream that has lost sight of it, as through `merge`. */
export function sink<T>(
  task: TaskContext,
  job: JobLink,
  topic: string,
  options: SinkOptions<T>,
): MonoTypeOperatorFunction<T> {
  const where = `${task.where}: task.sink ${show(topic)}`;
  checkOptions('task.sink', options, ['key', 'value']);
  checkCallbacks('task.sink', { key: options.key, value: options.value });
  const { key: keyOf = ownKey, value: valueOf } = options;

  function write(result: T, timestamp: number): void {
    // A turn can be entered only when none is under way.
    const isOutside = job.mailbox.enter();
    if (isOutside) job.mailbox.leave();
    if (isOutside || Number.isNaN(timestamp)) throw notFromTask(where, result);
    const key = keyOf(result);
    if (key !== undefined && !isKey(key)) throw invalidKey(where, key, result);
    const bytes = key === undefined || key === null ? undefined : bytesOf(key);
    const value = valueOf ? valueOf(result) : result;
    const text = valueOf && value === undefined ? undefined : toJson(where, value);
    const width = task.widths.get(topic) as number;
    unlessSkipped(job, () => {
      task.outgoing.add(topic, bytes ? partitionOf(bytes, width) : task.partition % width, bytes, text);
      task.changed();
    });
  }

  return (source) => {
    const { lineage, connect } = toStream('task.sink', source);
    return new Stream(
      lineage,
      share((out, mailbox, scope) => connect(new Writer(out, job, write), mailbox, scope)),
    );
  };
}

class Writer<T> extends Relay<T, T> {
  readonly #job: JobLink;
  readonly #write: (result: T, timestamp: number) => void;

  constructor(out: Sink<T>, job: JobLink, write: (result: T, timestamp: number) => void) {
    super(out);
    this.#job = job;
    this.#write = write;
  }

  element(result: T, timestamp: number): void {
    try {
      this.#write(result, timestamp);
    } catch (error) {
      return failUnlessSkipped(this.#job, error);
    }
    this.out.element(result, timestamp);
  }
}

function ownKey(result: unknown): Key | undefined {
  const key = (result as { key?: unknown } | null | undefined)?.key;
  return isKey(key) ? key : undefined;
}

/** A bigint becomes a string, as with `post`. A Set or a Map, which JSON would leave empty, becomes a list. */
function plain(_: string, value: unknown): unknown {
  if (typeof value === 'bigint') return `${value}`;
  return value instanceof Set || value instanceof Map ? [...value] : value;
}

function toJson(where: string, value: unknown): string {
  let cause;
  try {
    const text = quickJson(value) ?? (JSON.stringify(value, plain) as string | undefined);
    if (text !== undefined) return text;
  } catch (error) {
    cause = error;
  }
  throw new TidemarkError(
    'UNSTORABLE',
    `${where}: ${show(value)} has no form in JSON. Map it to plain data.`,
    { cause },
  );
}

/** A replacer makes it several times slower, and most results have no need of one. */
function quickJson(value: unknown): string | undefined {
  try {
    const text = JSON.stringify(value);
    return text.includes('{}') ? undefined : text;
  } catch {
    return undefined;
  }
}
