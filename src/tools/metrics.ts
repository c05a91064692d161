import type { Attributes, BatchObservableResult, Meter, MeterProvider } from '@opentelemetry/api';
import { check, checkOptions } from '../common/options.js';
import { loadDriver } from '../connectors/driver.js';
import { type NodeSample, type Sample, sampleOf } from '../job/explain/sample.js';
import type { Job } from '../job/job.js';
import { partsOf } from './parts.js';

type Point = readonly [value: number, attributes?: Attributes];

interface Instrument {
  readonly name: string;
  readonly kind: 'Counter' | 'UpDownCounter' | 'Gauge';
  readonly unit: string;
  readonly description: string;
  read(sample: Sample): Point[];
}

/** A node for which `figure` gives no number has no point. */
function perNode(
  figure: (node: NodeSample, sample: Sample) => number | false | undefined,
): Instrument['read'] {
  return (sample) =>
    sample.nodes.flatMap((node) => {
      const value = figure(node, sample);
      const attributes = { 'tidemark.node.name': node.name, 'tidemark.node.type': node.type };
      return typeof value === 'number' ? [[value, attributes] as const] : [];
    });
}

/** In a tab that follows, nodes have no figures of their own. */
const perOperator = (figure: (node: NodeSample) => number | undefined): Instrument['read'] =>
  perNode((node, { stateBytes }) => stateBytes !== undefined && node.type !== 'source' && figure(node));

const PHASES: readonly Sample['phase'][] = [
  'idle',
  'restoring',
  'running',
  'following',
  'suspended',
  'closed',
  'failed',
];

const INSTRUMENTS: readonly Instrument[] = [
  {
    name: 'tidemark.node.received',
    kind: 'Counter',
    unit: '{event}',
    description: 'Values that have gone into an operator.',
    read: perOperator(({ received }) => received),
  },
  {
    name: 'tidemark.node.emitted',
    kind: 'Counter',
    unit: '{event}',
    description: 'Values that have come out of a source or an operator.',
    read: perNode(({ emitted }) => emitted),
  },
  {
    name: 'tidemark.node.late',
    kind: 'Counter',
    unit: '{event}',
    description: 'Events that came too late for an operator, over all restarts.',
    read: perOperator(({ late }) => late),
  },
  {
    name: 'tidemark.node.invalid',
    kind: 'Counter',
    unit: '{event}',
    description: 'Events that were set aside or skipped, over all restarts.',
    read: perNode(({ invalid }) => invalid),
  },
  {
    name: 'tidemark.watermark.lag',
    kind: 'Gauge',
    unit: 's',
    description: 'How far the watermark of an operator is behind the clock.',
    read: perNode(({ watermark }, { time }) => typeof watermark === 'number' && (time - watermark) / 1000),
  },
  {
    name: 'tidemark.state.key.count',
    kind: 'UpDownCounter',
    unit: '{key}',
    description: 'Keys for which an operator has state.',
    read: perOperator(({ keys }) => keys),
  },
  {
    name: 'tidemark.state.entry.count',
    kind: 'UpDownCounter',
    unit: '{entry}',
    description: 'Rows and timers that an operator stores.',
    read: perOperator(({ entries }) => entries),
  },
  {
    name: 'tidemark.state.size',
    kind: 'UpDownCounter',
    unit: 'By',
    description: 'About how large the state is in the store.',
    read: ({ stateBytes }) => (stateBytes === undefined ? [] : [[stateBytes]]),
  },
  {
    name: 'tidemark.checkpoint.age',
    kind: 'Gauge',
    unit: 's',
    description: 'Time since the last checkpoint. None is written while nothing changes.',
    read: ({ lastCheckpoint, time }) => (lastCheckpoint ? [[(time - lastCheckpoint.time) / 1000]] : []),
  },
  {
    name: 'tidemark.checkpoint.size',
    kind: 'Gauge',
    unit: 'By',
    description: 'What the last checkpoint wrote.',
    read: ({ lastCheckpoint }) => (lastCheckpoint ? [[lastCheckpoint.bytes]] : []),
  },
  {
    name: 'tidemark.delivery.unsent',
    kind: 'UpDownCounter',
    unit: '{result}',
    description: 'Results that no receiver has taken yet.',
    read: perOperator(({ unsent }) => unsent),
  },
  {
    name: 'tidemark.job.error.count',
    kind: 'UpDownCounter',
    unit: '{error}',
    description: 'What is wrong now.',
    read: ({ errors }) => [[errors.length]],
  },
  {
    name: 'tidemark.job.status',
    kind: 'UpDownCounter',
    unit: '1',
    description: '1 for the phase that the job is in, and 0 for the others.',
    read: ({ phase }) => PHASES.map((each) => [Number(each === phase), { 'tidemark.job.phase': each }]),
  },
];

/**
 * Reports a job's figures as OpenTelemetry metrics, read at each collection. Resolves to the way to stop.
 * Without a `meterProvider` it takes the global one, which must have been set by then.
 *
 * @example
 * ```ts
 * const stop = await observeJob(job);
 * ```
 */
export async function observeJob(
  job: Job,
  options: { meterProvider?: MeterProvider | undefined } = {},
): Promise<() => void> {
  const where = 'observeJob';
  checkOptions(where, options, ['meterProvider']);
  const parts = partsOf(where, job);
  // Counting begins here.
  sampleOf(parts);
  const provider =
    options.meterProvider ??
    (await loadDriver(where, '@opentelemetry/api', () => import('@opentelemetry/api'))).metrics;
  check(typeof provider.getMeter === 'function', where, 'meterProvider', 'a MeterProvider', provider);
  const meter: Meter = provider.getMeter('tidemark');
  const observables = new Map(
    INSTRUMENTS.map((instrument) => {
      const { kind, name, unit, description } = instrument;
      return [meter[`createObservable${kind}`](name, { unit, description }), instrument];
    }),
  );

  function collect(result: BatchObservableResult): void {
    const sample = sampleOf(parts);
    for (const [observable, instrument] of observables)
      for (const [value, attributes] of instrument.read(sample))
        result.observe(observable, value, { 'tidemark.job.name': job.name, ...attributes });
  }

  meter.addBatchObservableCallback(collect, [...observables.keys()]);
  return () => meter.removeBatchObservableCallback(collect, [...observables.keys()]);
}
