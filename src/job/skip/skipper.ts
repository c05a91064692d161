// Loaded when a job with `onEventError` starts.
import { type Sink, UNTIMED } from '../../core/runtime/channel.js';
import type { EngineContext } from '../../core/runtime/context.js';
import type { Operator, Signal } from '../../core/runtime/job-link.js';
import type { EventSkipper, JobParts } from '../lifecycle/parts.js';
import { Fanout } from '../topology/share.js';
import { Journal, send } from './journal.js';

/** A source's event on its way through the pipelines. */
interface Passage {
  readonly event: unknown;
  readonly reached: Set<Journal>;
  /** What subscribers and sinks have been given, which could not be taken back. */
  readonly held: [call: () => void, isEnd: boolean][];
  /** What `onEventError` has decided, once something has thrown. */
  isSkipped?: boolean;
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
    const passage: Passage = (this.#passage = { event, reached: new Set(), held: [] });
    this.skipped = undefined;
    out.element(event, UNTIMED);
    this.#passage = undefined;
    const hasFailed = !this.#job.task;
    if (passage.isSkipped && !hasFailed) this.#rollBack(passage);
    else passage.unmute?.();
    for (const [call, isEnd] of passage.held) if (isEnd || !passage.isSkipped) call();
    return hasFailed || !passage.isSkipped;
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
    this.skipped = { error };
    passage.unmute = mute(this.#job.topology.outputs().values());
    return true;
  }

  watch(operator: Operator, context: EngineContext<unknown>): void {
    const { task, settings, mailbox } = this.#job;
    if (!task) return;
    const journal =
      this.#rollingBack ??
      new Journal(operator, task.state, context.state.namespace, settings.codec, mailbox);
    this.#journals.set(operator, journal);
    journal.watch(context);
  }

  intercept(operator: Operator, signal: Signal, value: unknown, timestamp?: number): boolean {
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

  discard(): void {
    for (const operator of this.#job.topology.operators.values()) this.#journals.get(operator)?.discard();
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
    const { topology } = this.#job;
    for (const journal of reached) (this.#rollingBack = journal).rollBack();
    this.#rollingBack = undefined;
    unmute?.();
    topology.tape.clear();
    // A union may have heard of a watermark that has now never been.
    topology.resetTime();
    for (const operator of topology.operators.values()) {
      const journal = this.#journals.get(operator);
      journal?.unnoted(() => operator.announce());
    }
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
