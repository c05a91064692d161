/** Something that only the job's owner can do. It is plain data, so that another tab can ask for it. */
export type Request =
  | { do: 'checkpoint' | 'drain' | 'export' | 'collect' }
  | { do: 'import'; snapshot: string }
  | { do: 'reset'; id: string | undefined };

/** How a job comes to own a log, among the tabs of a browser. Locks only elect: the store's epoch protects. */
export interface Seat {
  /** The name of the log and of its inbox. It is a best guess until `take` has resolved. */
  readonly name: string;
  /** Resolves to whether this job owns the log. If not, it follows the tab that does. */
  take(): Promise<boolean>;
  leave(): void;
  /** The page is about to be unloaded, and the browser will release its locks. */
  unload?(): void;
  /** Has the owner do something. Resolves to `undefined` if ownership moves meanwhile. */
  ask?(request: Request): Promise<{ value: unknown } | undefined>;
  /** Sends a view's rows to the tabs that follow. */
  show?(viewId: string, rows: unknown): void;
  /** Calls `visit` for each log that no open tab owns, now and whenever a tab closes. */
  watchClosedTabs?(visit: (name: string) => Promise<void>): void;
  /** The same once, for those that there are now. */
  visitClosedTabs?(visit: (name: string) => Promise<void>): Promise<void>;
}

/** For a store that no other tab can reach. */
export function soleSeat(name: string): Seat {
  return { name, take: async () => true, leave() {} };
}
