// Loaded when a job with `onEventError` starts.
import { type Sink, UNTIMED } from '../../core/runtime/channel.js';
import type { EngineContext } from '../../core/runtime/context.js';
import type { Operator, Signal, StreamLineage } from '../../core/runtime/job-link.js';
import type { EventSkipper, JobParts } from '../lifecycle/parts.js';
import { positionCell } from '../topology/namespaces.js';
import { Fanout } from '../topology/share.js';
import { Journal, send } from './journal.js';

/** An event on its way through the pipelines, from its source or from an operator that has held it. */
interface Passage {
  readonly event: unknown;
  readonly reached: Set<Journal>;
  /** What subscribers and sinks have been given, which could not be taken back. */
  readonly held: [call: () => void, isEnd: boolean][];
  /** What `onEventError` has decided, once something has thrown. */
  isSkipped?: boolean;
  error?: unknown;
  unmute?: () => void;
}

/** Leaves the state as if an event that makes a function throw had never come. */
export class Skipper implements EventSkipper {
  skipped: { error: unknown } | undefined;
  readonly #job: JobParts;
  readonly #journals = new WeakMap<object, Journal>();
  #passage: Passage | undefined;
  #rollingBack: Journal | undefined;

  constructor(job: JobParts) {
    this.#job = job;
  }

  emit<T>(out: Sink<T>, event: T): boolean {
    this.skipped = this.#pass(event, () => out.element(event, UNTIMED));
    return !this.skipped;
  }

  resume({ origins: [origin] }: StreamLineage, event: unknown, work: () => void): void {
    if (this.#passage || this.#rollingBack) return work();
    const { task, status } = this.#job;
    if (!this.#pass(event, work) || !task || !origin) return;
    const position = positionCell(task.state, origin.id);
    position.value.skipped = (position.value.skipped ?? 0) + 1;
    position.touch();
    status.announce();
  }

  hold(call: () => void, isEnd: boolean): void {
    if (this.#passage) this.#passage.held.push([call, isEnd]);
    else call();
  }

  skip(error: unknown): boolean {
    const passage = this.#passage;
    if (!passage || passage.isSkipped !== undefined) return !!passage?.isSkipped;
    try {
      passage.isSkipped = this.#job.settings.onEventError?.(error, passage.event) === 'skip';
    } catch (thrown) {
      // The rest of the event is dropped, and subscribers get this error rather than the first.
      passage.isSkipped = true;
      this.#job.fail(thrown);
    }
    if (!passage.isSkipped) return false;
    passage.error = error;
    passage.unmute = mute(this.#job.topology.outputs().values());
    return true;
  }

  watch(operator: Operator, context: EngineContext<unknown>): void {
    const { task, settings, mailbox } = this.#job;
    if (!task) return;
    if (!this.#journals.has(operator)) {
      this.#stepIn(operator);
      this.#watchOutput(operator);
    }
    const journal =
      this.#rollingBack ??
      new Journal(operator, task.state, context.state.namespace, settings.codec, mailbox);
    this.#journals.set(operator, journal);
    journal.watch(context);
  }

  discard(): void {
    for (const operator of this.#job.topology.operators.values()) this.#journals.get(operator)?.discard();
  }

  /** Puts itself in front of the operator's methods, so that other jobs pay nothing for it. */
  #stepIn(operator: Operator): void {
    for (const signal of ['element', 'watermark', 'idle', 'note'] as const) {
      const call = operator[signal].bind(operator) as (value: unknown, timestamp?: number) => void;
      operator[signal] = (value: unknown, timestamp?: number) => {
        if (!this.#intercept(operator, signal, value, timestamp)) call(value, timestamp);
      };
    }
  }

  /** Returns whether it has seen to this call of the operator's. */
  #intercept(operator: Operator, signal: Signal, value: unknown, timestamp?: number): boolean {
    const journal = this.#journals.get(operator);
    const passage = this.#passage;
    if (!journal || journal.isCalling || operator.context?.closed) return false;
    if (passage?.isSkipped) return true;
    if (this.#job.task?.committers.has(journal.namespace)) {
      if (!passage) return false;
      this.hold(
        this.#postponed(operator, () => send(operator, signal, value, timestamp)),
        false,
      );
      send(operator.out, signal, value, timestamp);
      return true;
    }
    if (!passage?.reached.has(journal)) {
      journal.trim();
      if (passage && !this.#mark(journal, passage)) return true;
    }
    journal.call(signal, value, timestamp);
    return true;
  }

  /** Gives the error if the event is skipped. What `work` throws is thrown on, unless it is skipped. */
  #pass(event: unknown, work: () => void): { error: unknown } | undefined {
    const passage: Passage = (this.#passage = { event, reached: new Set(), held: [] });
    try {
      work();
    } catch (error) {
      if (!this.skip(error)) throw error;
    } finally {
      this.#passage = undefined;
    }
    const hasFailed = !this.#job.task;
    if (passage.isSkipped && !hasFailed) this.#rollBack(passage);
    else passage.unmute?.();
    for (const [call, isEnd] of passage.held) if (isEnd || !passage.isSkipped) call();
    return passage.isSkipped && !hasFailed ? { error: passage.error } : undefined;
  }

  /** What an operator emits by itself, as on a wall timer, is an event to those after it. */
  #watchOutput({ out, lineage }: Operator): void {
    const element = out.element.bind(out);
    out.element = (value, timestamp) => this.resume(lineage, value, () => element(value, timestamp));
  }

  /** Returns whether that worked. State that cannot be stored is no fault of this event. */
  #mark(journal: Journal, passage: Passage): boolean {
    try {
      journal.mark();
    } catch (error) {
      this.#job.fail(error);
      return false;
    }
    passage.reached.add(journal);
    return true;
  }

  /** Gives the way to call a sink later, without output, and with its parents emitting what they are now. */
  #postponed({ lineage, out }: Operator, call: () => void): () => void {
    const parents = (lineage.parents ?? []).flatMap((namespace) => {
      const output = this.#job.topology.operators.get(namespace)?.out;
      return output instanceof Fanout ? [{ output, current: output.current as unknown }] : [];
    });
    return () => {
      const unmute = mute(out instanceof Fanout ? [out] : []);
      for (const { output, current } of parents) output.current = current;
      call();
      for (const { output } of parents) output.current = undefined;
      unmute();
    };
  }

  #rollBack({ reached, unmute }: Passage): void {
    const { topology, mailbox } = this.#job;
    for (const journal of reached) (this.#rollingBack = journal).rollBack();
    this.#rollingBack = undefined;
    unmute?.();
    topology.tape.clear();
    // A union may have heard of a watermark that has now never been.
    topology.resetTime();
    // After the turn, as an operator that is firing has yet to give the results up to its watermark.
    mailbox.takeFirst(() => {
      for (const operator of topology.operators.values())
        this.#journals.get(operator)?.unnoted(() => operator.announce());
    });
  }
}

/** Returns the way to undo it. An end or an error still gets through. */
function mute(outputs: Iterable<Fanout<unknown>>): () => void {
  const taps = Array.from(outputs, (output) => [output, output.tap] as const);
  for (const [output] of taps) output.tap = () => 'drop';
  return () => {
    for (const [output, tap] of taps) output.tap = tap;
  };
}
