// A job's figures at one moment, for the inspector and for metrics. They survive JSON.
import { show } from '../../common/errors.js';
import { hasWatermarks } from '../../core/runtime/lineage.js';
import type { JobParts } from '../lifecycle/parts.js';
import type { JobStatus } from '../lifecycle/status.js';
import { type JobNode, nodesOf } from '../topology/graph.js';
import type { Topology } from '../topology/topology.js';
import { operatorAt, progressOf, readerAt } from './inputs.js';
import { type Traffic, trafficOf } from './meter.js';

export interface NodeSample extends JobNode, Traffic {
  /** `'catching up'` is a source with a backlog, and `'stopped'` what has ended or been unsubscribed. */
  state: 'running' | 'catching up' | 'idle' | 'stopped';
  /** Absent without event time. It is `'clock'` on processing time, which moves only when something is due. */
  watermark?: number | 'none yet' | 'clock' | 'ended' | undefined;
  late: number;
  /** Events that were set aside, or skipped. */
  invalid: number;
  /** Absent where the state is not by key. */
  keys?: number | undefined;
  entries: number;
  /** For `deliver`. */
  unsent?: number | undefined;
}

export interface Sample extends Pick<JobStatus, 'phase' | 'health' | 'lastCheckpoint'> {
  name: string;
  /** On the job's clock. */
  time: number;
  errors: string[];
  /** Absent unless the state is here. */
  stateBytes: number | undefined;
  nodes: NodeSample[];
}

export function sampleOf({ settings, status, topology, lastTask, mailbox }: JobParts): Sample {
  const { phase, health, lastCheckpoint, errors, operators, sources } = status.read();
  const traffic = trafficOf(topology);
  const nodes = nodesOf(topology).map((node): NodeSample => {
    const { name, type, id = '' } = node;
    const base = { ...node, received: 0, emitted: 0, ...traffic.get(name), late: 0, entries: 0 };
    if (type === 'source') {
      const { caughtUp = true, skipped = 0 } = sources[id] ?? {};
      const state = !topology.sources.has(id) ? 'stopped' : caughtUp ? 'running' : 'catching up';
      return { ...base, state, invalid: skipped };
    }
    const isRunning = topology.operators.has(name);
    if (!lastTask) return { ...base, state: isRunning ? 'running' : 'stopped', invalid: 0 };
    const { watermark, idle, late, invalid } = progressOf(readerAt(lastTask.state, name));
    const { keys = 0, entries = 0 } = operators[id] ?? {};
    return {
      ...base,
      state: !isRunning ? 'stopped' : idle ? 'idle' : 'running',
      watermark: describeTime(topology, name, watermark),
      late,
      invalid,
      entries,
      ...(type === 'deliver' ? { unsent: keys } : { keys }),
    };
  });
  return {
    name: settings.name,
    time: mailbox.clock.now(),
    phase,
    health,
    lastCheckpoint,
    errors: errors.map((error) => (error instanceof Error ? error.message : show(error))),
    stateBytes: lastTask?.state.bytes,
    nodes,
  };
}

function describeTime(topology: Topology, node: string, watermark: number): NodeSample['watermark'] {
  const { definition, lineage } = operatorAt(topology, node) ?? {};
  if (!definition?.givesTime && !(lineage && hasWatermarks(lineage))) return undefined;
  if (watermark === Infinity) return 'ended';
  if (!hasEventTime(topology, node)) return 'clock';
  return watermark === -Infinity ? 'none yet' : watermark;
}

function hasEventTime(topology: Topology, start: string): boolean {
  const nodes = new Set([start]);
  for (const node of nodes) {
    const { definition, lineage } = operatorAt(topology, node) ?? {};
    if (definition?.name === 'withWatermark') return true;
    if (!definition?.givesTime)
      for (const parent of definition?.timeFrom ?? lineage?.parents ?? []) nodes.add(parent);
  }
  return false;
}
