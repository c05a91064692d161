import type { Mailbox } from './mailbox.js';
import type { Note } from './note.js';

/** The timestamp of an event that has not passed `withWatermark`. */
export const UNTIMED = -Infinity;

/** The timestamp of a value that was made outside a turn, and so has neither a time nor a job. */
export const LOST = NaN;

/** What travels beside the values. */
export interface Signals {
  /**
   * Promises that no later event has this timestamp or a smaller one. One that does not rise is ignored, unless it
   * shows that the last had run ahead: then event time starts again from it.
   */
  watermark(time: number): void;
  /** An idle input holds back no union. It stops being idle before its next event. */
  idle(isIdle: boolean): void;
  /** With `flush`, event time is over, and all that is open fires. */
  end(flush: boolean): void;
}

/** The receiving end of the private channel between operators. No method throws. */
export interface Sink<T> extends Signals {
  element(value: T, timestamp: number): void;
  /** Passed on by stateless steps. A sink that has no use for notes leaves it out. */
  note?(note: Note): void;
  /** `midEvent` says that an event got only part of the way, so that state on the two sides disagrees. */
  error(error: unknown, midEvent?: boolean): void;
  /** The lowest watermark that makes something happen here or further down. Clock-driven inputs sleep till then. */
  due(): number;
}

/** What is due no later than `reached` waits for something else, and must not hide what is due in other branches. */
export function dueAfter(reached: number, sink: Sink<never>): number {
  const due = sink.due();
  return due > reached ? due : Infinity;
}

/** Whether an event breaks the promise of a watermark, which rules out its own instant too. */
export const isLate = (timestamp: number, watermark: number): boolean => timestamp <= watermark;

/** Whether a watermark is so far beyond both the clock and a newer `time` that the clock must have been wrong. */
export function hasRunAhead(watermark: number, time: number, now: number, maxAhead = Infinity): boolean {
  return watermark > Math.max(time, now) + maxAhead && watermark < Infinity && time > -Infinity;
}

/** The life of one connection. */
export interface Scope {
  readonly closed: boolean;
  add(teardown: () => void): void;
}

/** A scope that its creator closes. */
export class Lifetime implements Scope {
  closed = false;
  readonly #teardowns: (() => void)[] = [];

  add(teardown: () => void): void {
    if (this.closed) teardown();
    else this.#teardowns.push(teardown);
  }

  close(): void {
    this.closed = true;
    for (const teardown of this.#teardowns.splice(0)) teardown();
  }
}

/** Starts sending to `sink`, in turns of `mailbox`, until `scope` closes. */
export type Connect<T> = (sink: Sink<T>, mailbox: Mailbox, scope: Scope) => void;

/** Passes everything but the values on. Stateless steps extend it. */
export abstract class Relay<T, R> implements Sink<T> {
  declare protected readonly out: Sink<R>;

  constructor(out: Sink<R>) {
    this.out = out;
  }

  abstract element(value: T, timestamp: number): void;

  watermark(time: number): void {
    this.out.watermark(time);
  }

  idle(isIdle: boolean): void {
    this.out.idle(isIdle);
  }

  note(note: Note): void {
    this.out.note?.(note);
  }

  end(flush: boolean): void {
    this.out.end(flush);
  }

  error(error: unknown, midEvent?: boolean): void {
    this.out.error(error, midEvent);
  }

  due(): number {
    return this.out.due();
  }
}
