import type { Observable } from 'rxjs';
import { show, TidemarkError } from '../../../common/errors.js';
import { checkCallbacks, checkChoice, checkOptions } from '../../../common/options.js';
import { parseExactly } from '../../exact-json.js';
import type { Fetched } from '../client/fetcher.js';
import type { TaskContext } from './context.js';
import { partitionSource } from './source.js';

/** A record of a topic. It is `Keyed`, so that a compacted topic goes straight into `toTable`. */
export interface KafkaRecord<V> {
  /** As UTF-8. */
  key: string | null;
  /** `undefined` for a tombstone. */
  value: V | undefined;
  /** What the producer or the broker has stamped it with, in epoch milliseconds. */
  timestamp: number;
  offset: number;
  /** As UTF-8. Of several with one name, the last. */
  headers: Record<string, string | null>;
}

export interface TopicOptions<V> {
  /** Reads a value in place of the JSON parser, as for Avro. What it throws makes the record invalid. */
  parse?: ((bytes: Uint8Array) => V) | undefined;
  /** For `task.records`: makes text of a key that is not UTF-8, such as a Java `Long`. */
  parseKey?: ((bytes: Uint8Array) => string) | undefined;
  /** Gives a whole number beyond 2^53 as a `bigint`, rather than rounded. */
  bigints?: boolean | undefined;
  /** Takes each record that cannot be read, which otherwise stops the task. Default: the worker's. */
  onInvalid?: ((text: string, error: TidemarkError) => void) | undefined;
  /** What to do if records have expired before the task could read them. Default: `'error'`. */
  onGap?: 'error' | 'skip' | undefined;
}

const UTF8 = new TextDecoder('utf-8', { fatal: true });

/** Read leniently, different binary keys would become one. */
const KEYS = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

export function checkTopicOptions(where: string, options: TopicOptions<unknown>): void {
  checkOptions(where, options, ['parse', 'parseKey', 'bigints', 'onInvalid', 'onGap']);
  checkCallbacks(where, { parse: options.parse, parseKey: options.parseKey, onInvalid: options.onInvalid });
  checkChoice(where, 'bigints', options.bigints, [true, false]);
  checkChoice(where, 'onGap', options.onGap, ['error', 'skip']);
}

/** The task's partition of a topic: its records, or else only their values, without the tombstones. */
export function topicStream(
  task: TaskContext,
  topic: string,
  form: 'records' | 'topic',
  options: TopicOptions<unknown>,
): Observable<unknown> {
  const { onInvalid = task.cluster.settings.onInvalid } = options;
  const parseText = options.bigints ? parseExactly : JSON.parse;
  const parse = options.parse ?? ((bytes: Uint8Array): unknown => parseText(UTF8.decode(bytes)));

  const { parseKey = (bytes) => KEYS.decode(bytes) } = options;

  function reject({ value, offset }: Fetched, part: 'key' | 'value', cause: unknown): void {
    const text = String(value);
    const place = `topic ${show(topic)}, partition ${task.partition}, offset ${offset}`;
    const ofValue = options.parse ? `is refused by parse (${show(cause)})` : 'is not JSON in UTF-8';
    const problem = part === 'value' ? ofValue : `needs a parseKey that can read its key (${show(cause)})`;
    const message = `${task.cluster.settings.where}: ${place} ${problem}: ${show(text)}. To skip such records, pass onInvalid.`;
    const error = new TidemarkError('INVALID_JSON', message, { cause });
    if (!onInvalid) throw error;
    onInvalid(text, error);
  }

  return partitionSource(task, {
    id: topic,
    topic,
    onGap:
      options.onGap === 'skip' ? 'skip' : { cure: `To do without them, pass onGap: 'skip' to task.${form}.` },
    *eventsOf({ records }, [, , topicId]) {
      for (const record of records) {
        if (!record.value && form === 'topic') continue;
        let key, value;
        try {
          key = form === 'records' && record.key ? parseKey(record.key) : null;
          value = record.value ? parse(record.value) : undefined;
        } catch (cause) {
          reject(record, key === undefined ? 'key' : 'value', cause);
          continue;
        }
        yield {
          value: form === 'topic' ? value : recordOf(record, key, value),
          offset: [record.offset + 1, 0, topicId],
        };
      }
    },
  });
}

function recordOf(
  { timestamp, offset, headers }: Fetched,
  key: string | null,
  value: unknown,
): KafkaRecord<unknown> {
  const texts = headers.map(([name, bytes]) => [String(name), bytes && String(bytes)] as const);
  return { key, value, timestamp, offset, headers: Object.fromEntries(texts) };
}
