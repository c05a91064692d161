import type { ConnectionOptions } from 'node:tls';
import { type Duration, toMillis } from '../../common/duration.js';
import { show, TidemarkError } from '../../common/errors.js';
import { check, checkCallbacks, checkCount, checkOptions } from '../../common/options.js';
import { type JobOptions, toSettings } from '../../job/options.js';
import type { PagedOptions } from '../../state/paged/paged-checkpoints.js';
import { memoryStore } from '../../state/stores/memory.js';
import type { Store } from '../../state/stores/store.js';

type Credential = string | (() => string | Promise<string>);

/** How a worker logs in. A function is asked again for each connection. */
export interface KafkaSasl {
  mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512' | 'OAUTHBEARER';
  username?: Credential;
  password?: Credential;
  token?: Credential;
}

export interface KafkaWorkerOptions<Classes = Record<string, unknown>> extends Pick<
  JobOptions<Classes>,
  'version' | 'migrate' | 'onMismatch' | 'onEventError' | 'codec'
> {
  /** Workers of one name share the work. It names their consumer group, and begins the names of their topics. */
  name: string;
  /** Some of the cluster's brokers, each as `'host:port'` or `'kafka://host:port'`: a list, or text with commas. */
  brokers: string | readonly string[];
  /** All the topics that the pipeline reads. There is a task for each partition of the widest. */
  topics: readonly string[];
  /** A `rocksDbStore` on local disk. Default: the state is held in memory. Either way Kafka has all of it. */
  store?: Store | undefined;
  /** How long a change may wait for its transaction. Each shuffle adds this much to a result's delay. Default: `'1s'`. */
  checkpointEvery?: Duration | undefined;
  /** Takes each record that cannot be read, which otherwise stops its task with that error. */
  onInvalid?: ((text: string, error: TidemarkError) => void) | undefined;
  /** A worker that is silent for this long loses its tasks to the others. Default: `'10s'`. */
  sessionTimeout?: Duration | undefined;
  /** The broker aborts a commit that takes longer. Default: `'1m'`. */
  transactionTimeout?: Duration | undefined;
  /** Of the topics that the worker makes. Default: the broker's `default.replication.factor`. */
  replicationFactor?: number | undefined;
  /** `true`, or the options of Node's `tls.connect`. */
  tls?: boolean | ConnectionOptions | undefined;
  sasl?: KafkaSasl | undefined;
}

export interface Broker {
  readonly host: string;
  readonly port: number;
}

/** A worker's options, checked and with their defaults. */
export interface Settings extends Pick<KafkaWorkerOptions, 'name' | 'topics' | 'onInvalid'> {
  /** Begins each message. */
  readonly where: string;
  readonly brokers: Broker[];
  readonly security: { tls?: ConnectionOptions; sasl?: KafkaSasl };
  readonly sessionTimeout: number;
  readonly transactionTimeout: number;
  readonly replicationFactor: number | undefined;
  /** Gives the local disk of that name, if there is a store. */
  readonly pagedOf: ((name: string) => PagedOptions) | undefined;
  readonly job: JobOptions;
}

const WHERE = 'kafkaWorker';
const OPTIONS = ['name', 'brokers', 'topics', 'store', 'onInvalid', 'tls', 'sasl', 'replicationFactor']
  .concat('sessionTimeout', 'transactionTimeout')
  .concat('checkpointEvery', 'version', 'migrate', 'onMismatch', 'onEventError', 'codec');
const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512', 'OAUTHBEARER'];

export function settingsOf(options: KafkaWorkerOptions): Settings {
  checkOptions(WHERE, options, OPTIONS);
  const { name, topics, store, onInvalid, replicationFactor } = options;
  checkTopicName(WHERE, 'name', name, 100);
  check(Array.isArray(topics) && topics.length > 0, WHERE, 'topics', "a list such as ['orders']", topics);
  for (const topic of topics) checkTopicName(WHERE, 'each topic', topic);
  checkCallbacks(WHERE, { onInvalid });
  if (replicationFactor !== undefined) checkCount(WHERE, 'replicationFactor', replicationFactor);
  const pagedOf = (store as Partial<Pick<Settings, 'pagedOf'>> | undefined)?.pagedOf;
  check(!store || !!pagedOf, WHERE, 'store', 'a rocksDbStore, or left out', store?.location ?? store);

  const { version, migrate, onMismatch, onEventError, codec } = options;
  const checkpointEvery = toMillis(WHERE, 'checkpointEvery', options.checkpointEvery ?? '1s', 1);
  const job = { checkpointEvery, version, migrate, onMismatch, onEventError, codec };
  // So that a mistake shows now, and not once there is a task.
  toSettings(name, { ...job, store: memoryStore() });
  return {
    name,
    where: `${WHERE} ${show(name)}`,
    topics: [...new Set<string>(topics)],
    brokers: brokersOf(options.brokers),
    security: securityOf(options),
    onInvalid,
    sessionTimeout: toMillis(WHERE, 'sessionTimeout', options.sessionTimeout ?? '10s', 1000),
    transactionTimeout: toMillis(WHERE, 'transactionTimeout', options.transactionTimeout ?? '1m', 1000),
    replicationFactor,
    pagedOf,
    job,
  };
}

/** For a topic's name, or a part of one. */
export function checkTopicName(where: string, option: string, name: unknown, longest = 249): void {
  const isValid = typeof name === 'string' && /^[\w.-]+$/.test(name) && name.length <= longest;
  check(isValid, where, option, `1 to ${longest} of a-z, A-Z, 0-9, '.', '_' and '-'`, name);
}

/** What is refused is never shown, since it may hold a password. */
function brokersOf(given: unknown): Broker[] {
  const list: unknown[] = Array.isArray(given) ? given : typeof given === 'string' ? given.split(',') : [];
  const brokers = list.flatMap((broker) => {
    const [, host, port = '9092'] =
      /^(?:kafka:\/\/)?([\w.-]+|\[[\d:a-f.]+\])(?::(\d{1,5}))?\/?$/i.exec(String(broker).trim()) ?? [];
    const isValid = typeof broker === 'string' && host && Number(port) < 65_536;
    return isValid ? { host: host.replace(/^\[|\]$/g, ''), port: Number(port) } : [];
  });
  if (brokers.length > 0 && brokers.length === list.length) return brokers;
  throw invalid("brokers must be a list such as ['kafka-1:9092']. A user and a password go in sasl.");
}

function securityOf({ tls, sasl }: KafkaWorkerOptions): Settings['security'] {
  if (tls && tls !== true && typeof tls !== 'object')
    throw invalid("tls must be true, or the options of Node's tls.connect, such as { ca }.");
  if (sasl !== undefined && !MECHANISMS.includes(sasl?.mechanism))
    throw invalid(`sasl must be an object whose mechanism is one of ${MECHANISMS.join(', ')}.`);
  if (sasl && !(sasl.mechanism === 'OAUTHBEARER' ? sasl.token : sasl.username && sasl.password))
    throw invalid('sasl needs a username and a password, or for OAUTHBEARER a token.');
  return { ...(tls && { tls: tls === true ? {} : tls }), ...(sasl && { sasl }) };
}

const invalid = (problem: string): TidemarkError =>
  new TidemarkError('INVALID_OPTION', `${WHERE}: ${problem}`);
