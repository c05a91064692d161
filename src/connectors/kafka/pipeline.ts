import { isObservable, merge, type MonoTypeOperatorFunction, NEVER, type Observable } from 'rxjs';
import { show, TidemarkError } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import { check, checkCallbacks, checkChoice, checkOptions } from '../../common/options.js';
import { Stream, toStream } from '../../core/rxjs/stream.js';
import type { Job } from '../../job/job.js';
import { jobOf, type SinkJob } from '../../job/sink/sink-job.js';
import type { JobLink } from '../../core/runtime/job-link.js';
import { checkTopicName } from './options.js';
import type { TaskContext } from './streams/context.js';
import { Shuffle, type ShuffleOptions } from './streams/shuffle.js';
import { sink, type SinkOptions } from './streams/sink.js';
import { checkTopicOptions, type KafkaRecord, type TopicOptions, topicStream } from './streams/topic.js';
import { notFromTask } from './streams/writing.js';

/** One partition's share of the work. What is piped from its topics runs in a job of its own. */
export interface KafkaTask {
  readonly partition: number;
  /** For reading the state of this task's keys, and for dropping that of operators which are gone. */
  readonly job: Pick<Job, 'get' | 'keys' | 'status' | 'status$' | 'checkpoint' | 'prune'>;
  /** The values in this task's partition of a topic, as parsed JSON. Tombstones are left out. */
  topic<T = unknown>(name: string, options?: TopicOptions<T>): Observable<T>;
  /** The same with their keys, and with the tombstones. */
  records<T = unknown>(name: string, options?: TopicOptions<T>): Observable<KafkaRecord<T>>;
  /** Sends each event, with its time, to the task that has its key, and gives what all tasks have sent to this one. */
  shuffle<T extends { key: Key }>(
    name: string,
    options?: ShuffleOptions<NoInfer<T>>,
  ): MonoTypeOperatorFunction<T>;
  /** Writes each result to a topic as JSON, once, and passes it on. */
  sink<T>(topic: string, options?: SinkOptions<NoInfer<T>>): MonoTypeOperatorFunction<T>;
}

/** Builds a task's pipelines, and gives their ends. The worker subscribes to them. */
export type Build = (task: KafkaTask) => Observable<unknown> | readonly Observable<unknown>[];

/** What the user's function has built for one run of a task. */
export class Pipeline {
  readonly result$: Observable<unknown>;
  readonly shuffles = new Map<string, Shuffle>();
  readonly sinks = new Set<string>();
  /** The task's job, from within. */
  readonly runtime: SinkJob & JobLink;
  readonly #context: TaskContext;
  readonly #inputs = new Map<string, { form: string; event$: Observable<unknown> }>();
  /** Those that nothing has subscribed to yet. */
  readonly #looseSinks = new Map<object, string>();
  #isBuilt = false;

  constructor(context: TaskContext, build: Build) {
    this.#context = context;
    this.runtime = jobOf(toStream('pipe', context.job.source('none', NEVER)).lineage) as SinkJob & JobLink;
    const task = {
      partition: context.partition,
      job: context.job,
      topic: (name: string, options = {}) => this.#input('topic', name, options),
      records: (name: string, options = {}) => this.#input('records', name, options),
      shuffle: (name: string, options = {}) => this.#shuffle(name, options),
      sink: (topic: string, options = {}) => this.#sink(topic, options),
    };
    const built = build(task as KafkaTask);
    this.#isBuilt = true;
    const ends: unknown[] = Array.isArray(built) ? built : [built];
    const isValid = ends.length > 0 && ends.every(isObservable);
    check(isValid, 'kafkaWorker', 'what its function returns', 'the pipeline, or a list of them', built);
    this.result$ = merge(...ends);
  }

  /** The topic of a source of the job, unless it is no longer read. */
  topicOf(sourceId: string): string | undefined {
    if (this.#inputs.has(sourceId)) return sourceId;
    return [...this.shuffles.values()].find(({ id }) => id === sourceId)?.topic;
  }

  /** Call it once it is subscribed. */
  check(): void {
    const { job, where, partition, tasks } = this.#context;
    for (const refusal of job.status.errors) throw refusal;
    const { sources, operators } = this.runtime.topology;
    const loose = [...this.shuffles].flatMap(([name, { id }]) =>
      sources.has(id) ? [] : `task.shuffle ${show(name)}`,
    );
    for (const step of [...loose, ...this.#looseSinks.values()]) {
      const problem = `${step} is in none of the pipelines that the function returns, and so would do nothing.`;
      throw new TidemarkError('INVALID_OPTION', `${where}: ${problem} Return them all, in a list.`);
    }
    this.#checkWidths();
    const isTimedLate = [...operators.values()].some(
      ({ definition, lineage }) =>
        definition.name === 'withWatermark' && lineage.origins.some(({ feeders }) => feeders),
    );
    if (!isTimedLate || partition > 0 || tasks === 1) return;
    const problem =
      'withWatermark comes behind a shuffle, where a partition that lags makes its events late.';
    console.warn(`Tidemark: ${where}: ${problem} Put it before the shuffle.`);
  }

  /** A key has one task in two topics only if they have as many partitions. */
  #checkWidths(): void {
    const { widths, tasks, where } = this.#context;
    for (const { label, definition, lineage } of this.runtime.topology.operators.values()) {
      const counts = lineage.origins.map(({ id }) => widths.get(id) ?? tasks);
      if (definition.givesTime || new Set(counts).size < 2) continue;
      const inputs = lineage.origins.map(({ id }, at) => `${show(id)} (${counts[at]})`).join(' and ');
      const problem = `${label} reads ${inputs}, whose numbers of partitions differ, so equal keys would not meet.`;
      throw new TidemarkError('INVALID_OPTION', `${where}: ${problem} Put task.shuffle on each input.`);
    }
  }

  #input(form: 'topic' | 'records', name: string, options: TopicOptions<unknown>): Observable<unknown> {
    const where = this.#begin(form);
    const { topics } = this.#context.cluster.settings;
    checkChoice(where, "name, which must be among the worker's topics,", name ?? null, topics);
    checkTopicOptions(where, options);
    const known = this.#inputs.get(name);
    if (known?.form === form && Object.keys(options).length === 0) return known.event$;
    if (known) throw twice(where, name, 'Read it once, and pipe from that as often as you like.');
    const event$ = topicStream(this.#context, name, form, options);
    this.#inputs.set(name, { form, event$ });
    return event$;
  }

  #shuffle(
    name: string,
    options: { by?: (row: unknown, key: Key) => Key },
  ): MonoTypeOperatorFunction<unknown> {
    const where = 'task.shuffle';
    checkTopicName(where, 'name', name, 100);
    checkOptions(where, options, ['by']);
    checkCallbacks(where, options);
    return (source) => {
      const input = toStream(this.#begin('shuffle'), source);
      if (input.lineage.job !== this.runtime) throw notFromTask(`${where} ${show(name)}`);
      if (this.shuffles.has(name)) throw twice(where, name, 'Give each shuffle a name of its own.');
      const shuffle = new Shuffle(this.#context, name, input, options.by, [...this.shuffles.values()]);
      this.shuffles.set(name, shuffle);
      return shuffle.output;
    };
  }

  #sink(topic: string, options: SinkOptions<unknown>): MonoTypeOperatorFunction<unknown> {
    checkTopicName(this.#begin('sink'), 'topic', topic);
    this.sinks.add(topic);
    const write = sink(this.#context, this.runtime, topic, options);
    return (source) => {
      const written = toStream('task.sink', write(source));
      this.#looseSinks.set(written, `task.sink ${show(topic)}`);
      return new Stream(written.lineage, (out, mailbox, scope) => {
        this.#looseSinks.delete(written);
        written.connect(out, mailbox, scope);
      });
    };
  }

  /** The topics are made between the building and the start. */
  #begin(method: string): string {
    if (!this.#isBuilt) return `task.${method}`;
    const problem = "it was called after the worker's function had returned. Build the whole pipeline there.";
    throw new TidemarkError('INVALID_OPTION', `task.${method}: ${problem}`);
  }
}

const twice = (where: string, name: string, cure: string): TidemarkError =>
  new TidemarkError('DUPLICATE_ID', `${where}: ${show(name)} is used twice. ${cure}`);
