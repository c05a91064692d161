// What a page and its worker ask of each other. docs/architecture.md says why the work is divided as it is.
import type { PageListener } from '../job/lifecycle/page.js';
import type { StoredInbox } from '../state/stores/store.js';
import type { Thrown } from './errors.js';

/** A worker's first message, after which it takes a port. It holds the lock of that name, if any, while it lives. */
export interface Greeting {
  tidemark: { lock: string | undefined };
}

/** What the page knows before its worker has loaded, since it may have to save events by then. */
export interface Setup {
  name: string;
  version: number;
  /** The location of the store, if other tabs and threads reach it. */
  location: string | undefined;
  sources: string[];
  /** Both threads name the page's events by this and their sequence, so an event that both have saved counts once. */
  sender: string;
  /** The name of the stored state: the job's own, or that of a separate tab. */
  place: string;
}

export type PageEvent = [source: string, sequence: number, arrival: number, value: unknown];

export type JobMethod =
  | 'ready'
  | 'checkpoint'
  | 'drain'
  | 'get'
  | 'keys'
  | 'describe'
  | 'explain'
  | 'export'
  | 'import'
  | 'reset'
  | 'forget'
  | 'close'
  | 'destroy';

export interface WorkerSide {
  start(setup: Setup): { isShared: boolean; place: string };
  push(events: PageEvent[]): void;
  endSource(source: string, thrown?: Thrown): void;
  /** Without a view, to the status. */
  subscribe(id: number, view: string | undefined): void;
  unsubscribe(id: number): void;
  call(method: JobMethod, args: unknown[]): unknown;
  page(moment: keyof PageListener, how?: Parameters<PageListener['leaving']>[0]): void;
}

export interface PageSide {
  /** `place` comes with each, since a job reads its inbox before it handles any event. */
  inbox(place: string, name: string, method: keyof StoredInbox, args: unknown[]): unknown;
  elect(): Promise<{ place: string; slot: number | undefined }>;
  leave(): void;
  /** A pipeline has subscribed again to a source that has failed or was refused, as by `retry`. */
  read(source: string): void;
  /** The page need no longer keep the events above `after`, up to each source's `through`. */
  release(after: number, through: Map<string, number>, workerSequence: number): void;
  /** The job takes no more events. Those of one that has failed are for its next run. */
  refuse(hasFailed: boolean): void;
  next(id: number, value: unknown): void;
  end(id: number, thrown?: Thrown): void;
}
