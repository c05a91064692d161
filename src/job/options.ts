import { defaultStore } from '#default-store';
import { type Duration, toMillisOrNever } from '../common/duration.js';
import { VERBOSE } from '../common/errors.js';
import type { Key } from '../common/keys.js';
import {
  check,
  checkCallbacks,
  checkChoice,
  checkCount,
  checkName,
  checkOptions,
  hasMethods,
} from '../common/options.js';
import type { Backend, Checkpoints } from '../state/checkpoint/checkpoints.js';
import { type ClassCodec, Codec } from '../state/checkpoint/codec.js';
import { logCheckpoints } from '../state/checkpoint/log-checkpoints.js';
import type { Store } from '../state/stores/store.js';

/** What `migrate` is told about a stored value. */
export interface Migration {
  /** The version that stored it. */
  from: number;
  /** The operator that holds it, or for an event in the inbox, its source. */
  id: string;
  /** What it is, as `'accumulator'`, `'event'`, `'row'` or the name of a state. docs/releases.md lists them. */
  part: string;
  key: Key | undefined;
}

export interface JobOptions<Classes = Record<string, unknown>> {
  /** Default: IndexedDB in browsers, and files under `.tidemark/` in Node. */
  store?: Store | undefined;
  /** How long a change may wait for a checkpoint. Default: `'1s'`. */
  checkpointEvery?: Duration | undefined;
  /** Whether each tab has its own state, which is the default, or all tabs run one job. */
  tabs?: 'separate' | 'shared' | undefined;
  /** Raise it when your stored values change shape. Default: 1. */
  version?: number | undefined;
  /** Gives the present form of a value that an older version stored. */
  migrate?(this: void, value: unknown, context: Migration): unknown;
  /** What every operator does with stored state that does not fit it, unless it says otherwise. Default: `'error'`. */
  onMismatch?: 'error' | 'reset' | undefined;
  /** With `'fork'`, a job that finds the state of a newer version runs on one of its own. Default: `'error'`. */
  onNewer?: 'error' | 'fork' | undefined;
  /** With `'wait'`, `ready` and all input wait for a store that cannot be read. Default: `'continue'`, in memory. */
  onStoreFailure?: 'continue' | 'wait' | undefined;
  /** Hears what a function has thrown for a source's event. With `'skip'` the state is as if that had never come. */
  onEventError?: ((error: unknown, event: unknown) => 'skip' | undefined | void) | undefined;
  /** How to store instances of your classes, under names that must stay the same. */
  codec?: { [Name in keyof Classes]: ClassCodec<Classes[Name]> } | undefined;
}

export interface SourceOptions {
  /** With `'flush'`, the source's end is the end of event time, and fires what is open. Default: `'keep'`. */
  onEnd?: 'keep' | 'flush' | undefined;
}

export interface LiveSourceOptions extends SourceOptions {
  /** Required with shared tabs: `'tab'` for events of this tab, `'job'` for a feed that only one tab should read. */
  scope?: 'tab' | 'job' | undefined;
}

/** A job's options, checked and with their defaults. */
export interface Settings extends Pick<
  JobOptions,
  'onMismatch' | 'onNewer' | 'onStoreFailure' | 'onEventError'
> {
  readonly name: string;
  readonly store: Store;
  readonly checkpointEvery: number;
  readonly isShared: boolean;
  readonly version: number;
  readonly migrate: ((value: unknown, context: Migration) => unknown) | undefined;
  readonly codec: Codec;
  /** The state backend. It touches no storage yet. */
  checkpointsOf(name: string): Checkpoints;
}

const CHOICES = {
  tabs: ['separate', 'shared'],
  onMismatch: ['error', 'reset'],
  onNewer: ['error', 'fork'],
  onStoreFailure: ['continue', 'wait'],
};

export function toSettings(name: string, options: JobOptions): Settings {
  const where = 'createJob';
  checkName(where, 'name', name);
  checkOptions(where, options, [
    'store',
    'checkpointEvery',
    'version',
    'migrate',
    'onEventError',
    'codec',
    ...Object.keys(CHOICES),
  ]);
  for (const [option, choices] of Object.entries(CHOICES))
    checkChoice(where, option, options[option as keyof JobOptions], choices);
  const { store = defaultStore(), tabs, version = 1, migrate, codec = {} } = options;
  check(
    hasMethods(store, 'open', 'inbox') && !!store.location,
    where,
    'store',
    VERBOSE && 'a store such as memoryStore(), with location, open and inbox',
    store,
  );
  checkCount(where, 'version', version);
  checkCallbacks(where, { migrate, onEventError: options.onEventError });
  for (const [tag, entry] of Object.entries(codec)) {
    const isCodec = hasMethods(entry, 'type', 'encode', 'decode');
    check(isCodec, where, `codec.${tag}`, VERBOSE && 'an object with type, encode and decode', entry);
  }
  const checkpointEvery = toMillisOrNever(where, 'checkpointEvery', options.checkpointEvery ?? '1s');
  const classes = new Codec(codec);
  return {
    ...options,
    name,
    store,
    checkpointEvery,
    isShared: tabs === 'shared',
    version,
    migrate,
    codec: classes,
    checkpointsOf: (stored) =>
      (store as Backend).checkpointsOf?.(stored, classes) ?? logCheckpoints(store, stored, classes),
  };
}
