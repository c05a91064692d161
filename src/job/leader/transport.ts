import type { Key } from '../../common/keys.js';

/** A key to forget in the operator or source of that id, or without one in all. */
export interface Target {
  id?: string;
  key: Key;
}

/** A key that a job has. A guess is something that only looks like one. */
export interface Candidate extends Required<Target> {
  isGuess: boolean;
}

/** Something that only the leader can do. It is plain data, so that another tab can ask for it. */
export type Request =
  | { do: 'checkpoint' | 'drain' | 'export' | 'collect' | 'keys' | 'sample' }
  | { do: 'forget'; targets: Target[] }
  | { do: 'prune'; keep: string[] }
  | { do: 'refresh'; id: string }
  | { do: 'explain'; id: string; key: Key | undefined }
  | { do: 'import'; snapshot: string }
  // Only for a job that does not share its tabs.
  | { do: 'replace'; replace(): void }
  | { do: 'reset'; id: string | undefined };

/** A request's value, or `undefined` if the lead has moved meanwhile, and it must be made again. */
export type Outcome = { value: unknown } | undefined;

/** Hears how a write to the store has gone. `Checkpointer` describes the methods. */
export interface StoreHealth {
  succeeded(): boolean;
  failed(error: unknown): void;
}

/** How the tabs of a shared job talk. Their events do not travel here, but through the store's inbox. */
export interface Transport {
  /** Has the leader do something, once this tab's events are in the inbox. */
  ask(request: Request): Promise<Outcome>;
  /** Writes this tab's events to the inbox soon, and has the leader collect them. */
  handOver(health: StoreHealth): void;
  /** An operator has been subscribed in this tab, or has left. */
  onTopologyChange(namespace: string): void;
  /** Sends a view's rows to the tabs that stand by. */
  show(viewId: string, rows: unknown): void;
}
