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
}

/** For a store that no other tab can reach. */
export function uncontested(name: string): Election {
  return { name, elect: async () => true, leave() {} };
}
