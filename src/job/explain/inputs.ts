// Where an operator's watermark comes from, and what each of those places waits for.
import { type Duration, toMillisOrNever } from '../../common/duration.js';
import { show } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Progress } from '../../core/runtime/context.js';
import type { Operator } from '../../core/runtime/job-link.js';
import type { WatermarkOptions } from '../../core/time/with-watermark.js';
import type { State } from '../../state/backend.js';
import { positionOf, sourceNamespace } from '../topology/namespaces.js';
import type { Topology } from '../topology/topology.js';
import type { InputTime } from './explanation.js';
import { Reader } from './reader.js';
import { counted, instant, listed, span } from './words.js';

export interface Scene {
  readonly topology: Topology;
  readonly state: State;
  readonly now: number;
  readonly isClosed: boolean;
}

type Cause = Pick<InputTime, 'waitsFor' | 'partitions' | 'needs' | 'text'>;

export const operatorAt = (topology: Topology, node: string): Operator | undefined =>
  topology.operators.get(node) ?? topology.retired.get(node);

export const readerAt = (state: State, node: string): Reader =>
  new Reader(state.namespaces().includes(node) ? state.of(node) : undefined);

export const progressOf = (stored: Reader): Progress =>
  stored.cell<Progress>('progress') ?? { watermark: -Infinity, idle: false, late: 0, invalid: 0 };

/** `target` is the watermark that is waited for, if any. */
export function inputsOf(scene: Scene, start: string, target?: number): InputTime[] {
  const inputs: InputTime[] = [];
  const nodes = new Set([start]);
  for (const node of nodes) {
    const operator = operatorAt(scene.topology, node);
    if (!operator) inputs.push(untimed(node));
    else if (operator.definition.givesTime) inputs.push(timeGiver(scene, node, operator, target));
    else if (node !== start && isHolding(operator)) inputs.push(holder(node, operator));
    else
      for (const parent of operator.definition.timeFrom ?? operator.lineage.parents ?? []) nodes.add(parent);
  }
  return inputs;
}

/** What would let the others go on, where one input is behind them and can only wait for its own events. */
export function adviceOn(
  { topology }: Scene,
  slowest: InputTime,
  inputs: readonly InputTime[],
): string | false {
  const options = operatorAt(topology, slowest.node)?.definition.options as WatermarkOptions<unknown>;
  const isStuck =
    slowest.waitsFor === 'firstEvent' || (slowest.waitsFor === 'newerEvent' && !options.advanceAfter);
  const isBehind = inputs.some(({ watermark }) => watermark > slowest.watermark);
  if (!isStuck || !isBehind || slowest.state !== 'active') return false;
  const idleAfter = millis(options.idleAfter);
  return idleAfter === Infinity
    ? 'With idleAfter, the other inputs would go on when it is silent.'
    : `After ${span(idleAfter)} of silence it is idle, and the other inputs go on.`;
}

/** The watermark that an input would give if something were due. On processing time, that is the clock's. */
export function reachOf({ topology, now }: Scene, { node, watermark }: InputTime): number {
  const isClock = topology.operators.get(node)?.definition.name === 'withProcessingTime';
  return isClock ? Math.max(watermark, now - 1) : watermark;
}

/** A union's rule: the slowest active input, or where all rest, the one that got furthest. */
export function slowestOf(scene: Scene, inputs: readonly InputTime[]): InputTime | undefined {
  const inOrder = inputs.toSorted((a, b) => reachOf(scene, a) - reachOf(scene, b) || 0);
  return (
    inOrder.find(({ state }) => state === 'active') ??
    inOrder.findLast(({ state }) => state === 'idle' || state === 'ended')
  );
}

function untimed(node: string): InputTime {
  const id = node.slice(sourceNamespace('').length);
  const text = `The source ${show(id)} has no event time here, and no say in the watermark. Give it withWatermark or withProcessingTime.`;
  return { node, sources: [id], watermark: -Infinity, state: 'untimed', text };
}

function isHolding({ engine, context }: Operator): boolean {
  return !!engine?.sent && !!context && !context.closed && engine.sent.watermark < context.watermark;
}

function holder(node: string, { label, definition, lineage, engine }: Operator): InputTime {
  const waitsFor = definition.name === 'lookup' ? 'table' : 'call';
  const reason = waitsFor === 'table' ? "its table's source has caught up" : 'its oldest call has returned';
  const text = `${label} keeps the watermark back until ${reason}.`;
  const sources = lineage.origins.map(({ id }) => id);
  return { node, sources, watermark: engine?.sent?.watermark ?? -Infinity, state: 'active', waitsFor, text };
}

function timeGiver(scene: Scene, node: string, operator: Operator, target: number | undefined): InputTime {
  const stored = readerAt(scene.state, node);
  const { watermark, idle, invalid } = progressOf(stored);
  const { origins } = operator.lineage;
  const sources = origins.map(({ id }) => id);
  const who = `The ${sources.length > 1 ? 'union of' : 'source'} ${listed(sources)}`;
  const input = { node, sources, watermark };
  if (watermark === Infinity) return { ...input, state: 'flushed', text: `${who} has ended, with a flush.` };
  if (scene.isClosed || !scene.topology.operators.has(node)) {
    const text = scene.isClosed
      ? "The job is closed, and closing fires nothing. The end of a source that has onEnd: 'flush' does."
      : `${who} has ended or is no longer subscribed. An end fires nothing, unless the source has onEnd: 'flush'.`;
    return { ...input, state: 'ended', text };
  }
  if (operator.definition.name === 'withProcessingTime') {
    const text = `${who} follows the clock${arrival((target ?? NaN) + 1 - scene.now)}.`;
    return { ...input, state: 'active', waitsFor: 'clock', text };
  }

  const cause = causeOf(scene, who, operator, stored, target);
  const isBehind = origins.some((origin) => !origin.isCaughtUp());
  const notes = [
    cause.text,
    invalid > 0 &&
      cause.waitsFor !== 'firstEvent' &&
      `withWatermark has set ${counted(invalid, 'event')} aside as invalid.`,
    isBehind && 'It is still reading its backlog.',
    idle && 'It is idle, and so holds no other input back.',
  ];
  return { ...input, state: idle ? 'idle' : 'active', ...cause, text: notes.filter(Boolean).join(' ') };
}

const arrival = (left: number): string =>
  left > 0 && left < Infinity ? `, and gets there in about ${span(left)}` : '';

const millis = (duration: Duration | undefined): number => toMillisOrNever('job.explain', '', duration, 0);

/** Why a `withWatermark` has got no further. */
function causeOf(scene: Scene, who: string, operator: Operator, stored: Reader, target?: number): Cause {
  const options = operator.definition.options as WatermarkOptions<unknown>;
  const { newest = -Infinity, heardAt = NaN } = stored.cell<Record<string, number>>('time') ?? {};
  if (newest === -Infinity)
    return { waitsFor: 'firstEvent', text: `${who} ${silence(scene, operator, stored)}` };
  if (options.generator) {
    const text = `${who} has a generator, which has given no later watermark. Its newest timestamp is ${instant(newest)}.`;
    return { waitsFor: 'generator', text };
  }

  const maxDelay = millis(options.maxDelay ?? 0);
  const needs = target === undefined || target === Infinity ? undefined : target + maxDelay + 1;
  const allowance = maxDelay > 0 ? `, as maxDelay is ${span(maxDelay)}` : '';
  const demand = (time: number): string =>
    `has got to ${instant(time)}${needs !== undefined && needs > time ? `, and needs an event of ${instant(needs)} or later${allowance}` : ''}.`;
  const advanceAfter = millis(options.advanceAfter);
  const cause: Cause = options.partition
    ? partitionCause(who, options, stored, maxDelay, demand)
    : { waitsFor: 'newerEvent', text: `${who} ${demand(newest)}` };
  if (needs !== undefined) cause.needs = needs;
  if (advanceAfter === Infinity)
    return options.partition
      ? cause
      : { ...cause, text: `${cause.text} Only events move its time, since it has no advanceAfter.` };

  const isLive = operator.lineage.origins.every(({ replayable }) => !replayable);
  const left = heardAt + Math.max(advanceAfter, (needs ?? NaN) - newest) - scene.now;
  const estimate = isLive ? arrival(left) : '';
  return {
    ...cause,
    ...(isLive && scene.now - heardAt >= advanceAfter && { waitsFor: 'clock' }),
    text: `${cause.text} After ${span(advanceAfter)} of silence its time runs on with the clock${estimate}.`,
  };
}

function silence({ state }: Scene, { lineage, definition }: Operator, stored: Reader): string {
  const { advanceAfter } = definition.options as WatermarkOptions<unknown>;
  const events = lineage.origins.reduce((sum, { id }) => sum + positionOf(state, id).events, 0);
  const { invalid } = progressOf(stored);
  const fate =
    invalid > 0 ? `withWatermark has set ${invalid} aside as invalid` : 'none has reached withWatermark';
  return [
    events === 0 ? 'has given no event yet.' : `has given ${counted(events, 'event')}, but ${fate}.`,
    advanceAfter !== undefined && 'advanceAfter counts only from a first event.',
  ]
    .filter(Boolean)
    .join(' ');
}

function partitionCause(
  who: string,
  { partitions: awaited = 0, idleAfter, advanceAfter }: WatermarkOptions<unknown>,
  stored: Reader,
  maxDelay: number,
  demand: (time: number) => string,
): Cause {
  const table = stored.table<Key, number>('partitions');
  // One that is silent stands at `Infinity`.
  let slowest: { key?: Key; value: number } = { value: Infinity };
  for (const row of table?.rows() ?? []) if (row.value < slowest.value) slowest = row;
  const missing = typeof awaited === 'number' ? [] : awaited.filter((key) => !table?.row(key));
  const lacking = typeof awaited === 'number' ? awaited - (table?.size ?? 0) : missing.length;
  const isPatient = Math.min(millis(idleAfter), millis(advanceAfter)) === Infinity;
  const cure = isPatient ? ' With idleAfter, a silent partition would be passed over.' : '';
  // Those that never came are given up after a silence. Until then the watermark stays behind the slowest.
  const isBehind = slowest.value < Infinity && progressOf(stored).watermark < slowest.value - maxDelay - 1;
  if (lacking > 0 && (isPatient || isBehind)) {
    const which = missing.length > 0 ? `: ${listed(missing)}` : '';
    const text = `${who} has had no event yet from ${lacking} of its partitions${which}.${cure}`;
    return { waitsFor: 'partition', partitions: missing, text };
  }
  if (slowest.key === undefined)
    return { waitsFor: 'newerEvent', text: `${who} is silent in every partition.` };
  const text = `${who} is as slow as its partition ${show(slowest.key)}, which ${demand(slowest.value)}${cure}`;
  return { waitsFor: 'partition', partitions: [slowest.key], text };
}
