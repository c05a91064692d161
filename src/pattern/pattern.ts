// The builder as its users see it. `T` is the event, and `M` the match: the events of each stage, by name.
import type { Duration } from '../common/duration.js';

/** The events of one stage, in order. */
type Events<E> = [E, ...E[]];

type EventOf<List> = List extends readonly (infer E)[] ? E : undefined;

/** Spells an intersection out as one object type. */
type Flat<M> = { [Name in keyof M]: M[Name] } & {};

/** What a partial match has taken before the event in question. Only `all` takes longer as a loop grows. */
export interface MatchedSoFar<M> {
  /** The first event of a stage, or `undefined` if it has none. */
  first<Name extends keyof M>(stage: Name): EventOf<M[Name]>;
  /** The latest event of a stage, or `undefined` if it has none. */
  last<Name extends keyof M>(stage: Name): EventOf<M[Name]>;
  count(stage: keyof M): number;
  all<Name extends keyof M>(stage: Name): EventOf<NonNullable<M[Name]>>[];
}

/** Must depend on its arguments alone: it may be asked about an event once, many times or never. */
type Condition<T, M> = (event: T, soFar: MatchedSoFar<M>) => boolean;

/** A stage's own events are there for its condition only once it repeats. */
type Before<M, Name extends string, T> = M & Partial<Record<Name, Events<T>>>;

/** Adds a stage. A condition that narrows the event's type narrows the stage's. */
interface AddStage<T, M> {
  <Name extends string, E extends T>(
    name: Name,
    where: (event: T, soFar: MatchedSoFar<Before<M, Name, T>>) => event is E,
  ): Pattern<T, Flat<M & Record<Name, Events<E>>>, Name>;
  <Name extends string>(
    name: Name,
    where: Condition<T, Before<M, Name, T>>,
  ): Pattern<T, Flat<M & Record<Name, Events<T>>>, Name>;
}

/** What `matchPattern` hands to the function that describes a pattern. */
export interface PatternStart<T> {
  /** The first stage. Every event that meets its condition starts a partial match. */
  readonly begin: AddStage<T, unknown>;
}

/** A sequence of stages. Each call returns a new pattern. Quantifiers apply to `Last`, the latest stage. */
export interface Pattern<T, M, Last extends string = never> {
  /** A stage that takes the key's very next event, or fails. */
  readonly next: AddStage<T, M>;
  /** A stage that takes the first event that meets its condition. */
  readonly followedBy: AddStage<T, M>;
  /** A stage that takes any event that meets its condition, each in a match of its own. */
  readonly followedByAny: AddStage<T, M>;
  /** The key's very next event must not meet the condition. */
  notNext(where: Condition<T, M>): Pattern<T, M>;
  /** No event may meet the condition before the next stage takes one or, at the end, until `within` is up. */
  notFollowedBy(where: Condition<T, M>): Pattern<T, M>;

  /** The stage takes exactly `from` events, or `from` to `to` of them. */
  times(from: number, to?: number): this;
  /** The stage takes any number of events. Each length is a match of its own. */
  oneOrMore(): this;
  timesOrMore(from: number): this;
  /** The stage may be left out, and is then absent from the match. */
  optional(): Pattern<T, Flat<Omit<M, Last> & Partial<Pick<M, Last & keyof M>>>, Last>;
  /** No other event may come between those of the repeated stage. */
  consecutive(): this;
  /** The repeated stage may also leave out events that meet its condition. The matches grow exponentially. */
  allowCombinations(): this;
  /** The next stage neither takes nor waits past an event that meets this repeated stage's condition. */
  greedy(): this;
  /** A stage that repeats without end takes nothing more from the first event that meets this condition. */
  until(stop: Condition<T, M>): this;

  /** A match's last event must come less than `span` after its first. Then a partial match times out. */
  within(span: Duration): this;
  /** A match discards the others that began with the same event. */
  skipToNext(): this;
  /** A match discards those that began at or before its last event, so that matches never overlap. */
  skipPastLastEvent(): this;
  /** A match discards those that began before the first event of its `stage`. */
  skipToFirst(stage: keyof M): this;
  /** A match discards those that began before the last event of its `stage`. */
  skipToLast(stage: keyof M): this;
}
