import { metrics } from '@opentelemetry/api';
import { DataPointType, MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { count, deliver, tumbling, windowBy, withProcessingTime } from 'tidemark';
import { observeJob } from 'tidemark/opentelemetry';
import { expect, it, onTestFinished, vi } from 'vitest';
import { explaining } from '../../test/support/explaining.js';

class Reader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}

  /** By name: the unit, the kind, and the value for each node or phase. */
  async read() {
    const { resourceMetrics, errors } = await this.collect();
    expect(errors).toEqual([]);
    const all = resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics);
    const label = (attributes) =>
      attributes['tidemark.node.name'] ?? attributes['tidemark.job.phase'] ?? attributes['tidemark.job.name'];
    return Object.fromEntries(
      all.map(({ descriptor, dataPoints, dataPointType, isMonotonic }) => [
        descriptor.name,
        [
          descriptor.unit,
          dataPointType === DataPointType.GAUGE ? 'gauge' : isMonotonic ? 'counter' : 'upDown',
          Object.fromEntries(dataPoints.map(({ attributes, value }) => [label(attributes), value])),
        ],
      ]),
    );
  }
}

it('reports every figure of a job, also of pipelines that come later', async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: 10_000 });
  const reader = new Reader();
  const { job, input, push } = explaining();
  await observeJob(job, { meterProvider: new MeterProvider({ readers: [reader] }) });
  expect(job.status.phase).toBe('idle');
  input()
    .pipe(
      windowBy(tumbling(1000), count(), { id: 'w', onLate() {} }),
      deliver({ id: 'upload', send: () => new Promise(() => {}) }),
    )
    .subscribe();
  push('a@1 b@2 a@2501 a@3');
  await job.checkpoint();
  vi.setSystemTime(12_000);

  const nodes = (time, w, upload) => ({ 'time events': time, 'operator w': w, 'operator upload': upload });
  expect(await reader.read()).toEqual({
    'tidemark.node.received': ['{event}', 'counter', nodes(4, 4, 2)],
    'tidemark.node.emitted': ['{event}', 'counter', { 'source events': 4, ...nodes(4, 2, 2) }],
    'tidemark.node.late': ['{event}', 'counter', nodes(0, 1, 0)],
    'tidemark.node.invalid': ['{event}', 'counter', { 'source events': 0, ...nodes(0, 0, 0) }],
    'tidemark.watermark.lag': ['s', 'gauge', nodes(9.5, 9.5, 9.5)],
    'tidemark.state.key.count': ['{key}', 'upDown', nodes(0, 1, undefined)],
    'tidemark.state.entry.count': ['{entry}', 'upDown', nodes(0, 2, 2)],
    'tidemark.state.size': ['By', 'upDown', { test: expect.toSatisfy((bytes) => bytes > 100) }],
    'tidemark.checkpoint.age': ['s', 'gauge', { test: 2 }],
    'tidemark.checkpoint.size': ['By', 'gauge', { test: job.status.lastCheckpoint.bytes }],
    'tidemark.delivery.unsent': ['{result}', 'upDown', { 'operator upload': 2 }],
    'tidemark.job.error.count': ['{error}', 'upDown', { test: 0 }],
    'tidemark.job.status': ['1', 'upDown', expect.objectContaining({ running: 1, failed: 0 })],
  });
});

it('takes the global provider, gives processing time no lag, and stops', async () => {
  const reader = new Reader();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  onTestFinished(() => metrics.disable());
  const { job, input, push } = explaining();
  input('events', false).pipe(withProcessingTime()).subscribe();
  const stop = await observeJob(job);
  push('a@1');
  await job.checkpoint();
  const figures = await reader.read();
  expect([figures['tidemark.node.received'][2], figures['tidemark.watermark.lag']]).toEqual([
    { 'time events': 1 },
    undefined,
  ]);
  stop();
  push('a@2');
  expect((await reader.read())['tidemark.node.received']?.[2]).not.toEqual({ 'time events': 2 });
  await expect(observeJob({})).rejects.toMatchObject({ code: 'INVALID_OPTION' });
});
