/** How a job comes to lead, among the tabs of a browser. Locks only elect: the store's fence protects. */
export interface Election {
  /** The name of the stored state and of its inbox. It is a best guess until `elect` has resolved. */
  readonly name: string;
  /** Resolves to whether this job leads. If not, it stands by for the tab that does. */
  elect(): Promise<boolean>;
  leave(): void;
  /** The page is about to be unloaded, and the browser will release its locks. */
  unload?(): void;
  /** Calls `visit` for each stored state that no open tab has, now and whenever a tab closes. */
  watchClosedTabs?(visit: (name: string) => Promise<void>): void;
  /** The same once, for those that there are now. */
  visitClosedTabs?(visit: (name: string) => Promise<void>): Promise<void>;
}

/** The name under which an older version of a job keeps a state of its own. */
export const forkName = (job: string, version: number | string): string => `${job}\0fork ${version}`;

/** No job reads the inbox of this name. It has a record for each version that has forked. */
export const forksName = (job: string): string => `${job}\0forks`;

/** For a store that no other tab can reach. */
export function uncontested(name: string): Election {
  return { name, elect: async () => true, leave() {} };
}
