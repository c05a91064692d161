// `job.explain`, in the tab that has the state. It is loaded with the first question.
import { show, TidemarkError } from '../../common/errors.js';
import type { Key } from '../../common/keys.js';
import type { Operator } from '../../core/runtime/job-link.js';
import { operatorNamespace, sourceNamespace, timeNamespace } from '../topology/namespaces.js';
import type { Explanation, Wait } from './explanation.js';
import {
  adviceOn,
  inputsOf,
  operatorAt,
  progressOf,
  reachOf,
  readerAt,
  type Scene,
  slowestOf,
} from './inputs.js';
import { FINDERS } from './operator-waits.js';
import { MAX_WAITS } from './reader.js';
import type { Question } from './waits.js';
import { windowWaits } from './window-waits.js';
import { counted, instant, listed, span } from './words.js';

const MINUTE = 60_000;

/** Call it between turns. */
export function explainNow(scene: Scene, id: string, asked: Key | undefined): Explanation {
  const [node, operator] = find(scene, id);
  const key = operator.definition.name === 'windowAll' ? null : asked;
  const stored = readerAt(scene.state, node);
  const { watermark, late } = progressOf(stored);
  const question = key === undefined ? undefined : { operator, stored, key, watermark };
  const all = question ? waitsOf(question) : [];
  const waits = all.slice(0, MAX_WAITS);
  const until = waits.find(({ waitsFor }) => waitsFor === 'watermark')?.until;
  // A timer that was set behind the watermark fires with its next rise.
  const target = until === undefined ? undefined : Math.max(until, watermark + 1);
  const inputs = inputsOf(scene, node, target);
  const isPartial = stored.isPartial || all.length > waits.length;
  const facts = { watermark, waits, isPartial, heldBy: slowestOf(scene, inputs), inputs, late };
  const parts = [
    question ? aboutKey(question, facts) : `${operator.label}:`,
    key !== undefined && waits.length === 0 && upstreamOf(scene, operator, key),
    ...(waits.length === 0 || target !== undefined ? aboutTime(scene, facts, target) : []),
    late > 0 && `${counted(late, 'event')}, of any key, came too late for it.`,
  ];
  return { sentence: parts.filter(Boolean).join('\n'), ...facts };
}

type Facts = Omit<Explanation, 'sentence'>;

/** The id of a source stands for the operator that gives it time. */
function find({ topology, state }: Scene, id: string): [node: string, Operator] {
  for (const node of [operatorNamespace(id), timeNamespace(id)]) {
    const operator = operatorAt(topology, node);
    if (operator) return [node, operator];
  }
  const ids = [...topology.known].flatMap((node) => operatorAt(topology, node)?.definition.options.id ?? []);
  const problem = state.namespaces().includes(operatorNamespace(id))
    ? `the operator ${show(id)} has state, but is not subscribed in the tab or process that runs the job.`
    : topology.known.has(sourceNamespace(id))
      ? `${show(id)} is a source without a watermark of its own.`
      : `no operator has the id ${show(id)}.`;
  const cure = ids.length > 0 ? `Give one of ${listed(ids.sort(), 20)}.` : 'Subscribe first.';
  throw new TidemarkError('UNKNOWN_ID', `job.explain: ${problem} ${cure}`);
}

/** It leads to no result. */
const isChore = ({ what }: Wait): number => Number(what === 'expiry' || what === 'closedWindow');

function waitsOf(question: Question): Wait[] {
  // The watermark and the clock cannot be compared.
  const isOnClock = ({ waitsFor }: Wait): number => Number(waitsFor === 'clock');
  return [...(FINDERS[question.operator.definition.name]?.(question) ?? [])].sort(
    (a, b) =>
      isChore(a) - isChore(b) ||
      isOnClock(a) - isOnClock(b) ||
      (a.until ?? Infinity) - (b.until ?? Infinity) ||
      0,
  );
}

function aboutKey(question: Question, { waits: [first, ...more], isPartial }: Facts): string {
  const { operator, key } = question;
  const subject = `${operator.label}, key ${show(key)}:`;
  if (first) {
    const rest = `It has ${isPartial ? 'at least ' : ''}${counted(more.length, 'other wait')}.`;
    return `${subject} ${first.text}${more.length > 0 ? ` ${rest}` : ''}`;
  }
  const nothing = isPartial
    ? 'It has nothing among the oldest that wait. The rest were not looked through.'
    : FINDERS[operator.definition.name] === windowWaits
      ? 'It has no open window. No event of it has come in time, or its windows have fired.'
      : 'It waits for nothing.';
  const twin = typeof key === 'number' ? String(key) : typeof key === 'string' && key.trim() && Number(key);
  const hasTwin = (!!twin || twin === 0) && waitsOf({ ...question, key: twin }).length > 0;
  return `${subject} ${nothing}${hasTwin ? ` Did you mean the key ${show(twin)}?` : ''}`;
}

/** Whoever asks why a view is empty needs to hear of the window before it. */
function upstreamOf({ topology, state }: Scene, { lineage }: Operator, key: Key): string | false {
  const nodes = new Set(lineage.parents);
  for (const node of nodes) {
    const operator = operatorAt(topology, node);
    if (!operator) continue;
    const stored = readerAt(state, node);
    const [first] = waitsOf({ operator, stored, key, watermark: progressOf(stored).watermark });
    if (first && !isChore(first)) return `Upstream, in ${operator.label}: ${first.text}`;
    for (const parent of operator.lineage.parents ?? []) nodes.add(parent);
  }
  return false;
}

function aboutTime(scene: Scene, { watermark, heldBy, inputs }: Facts, target?: number): (string | false)[] {
  if (watermark === Infinity) return ['The input has ended, and all that was open has fired.'];
  if (!heldBy) return ['The input has no event time, and so no watermark.'];
  const gap = target !== undefined && target < Infinity ? `, ${span(target - watermark)} short` : '';
  const others = inputs.filter((input) => input !== heldBy);
  const alsoBehind = others.filter(
    (input) => input.state === 'active' && reachOf(scene, input) < (target ?? NaN),
  );
  const lead = watermark - scene.now;
  const place =
    watermark === -Infinity
      ? 'There is no watermark yet.'
      : `The watermark is at ${instant(watermark)}${gap}.`;
  return [
    // The clock raises the watermark only when something is due, so where that stands meanwhile says nothing.
    heldBy.waitsFor !== 'clock' && place,
    lead > MINUTE && `That is ${span(lead)} ahead of the clock, so events of the present are behind it.`,
    heldBy.text,
    // An end without a flush lets go of a union, but does not move it.
    heldBy.watermark > watermark &&
      !scene.isClosed &&
      others.some(({ state }) => state === 'ended') &&
      'Another input has ended, and the watermark catches up when this one next rises.',
    adviceOn(scene, heldBy, inputs),
    alsoBehind.length > 0 ? `Also behind: ${listed(alsoBehind.flatMap(({ sources }) => sources))}.` : '',
    ...others.filter(({ state }) => state === 'untimed').map(({ text }) => text),
  ];
}
