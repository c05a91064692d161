import type { Presence } from './presence.js';

/** How a job comes to lead, among the tabs of a browser. Locks only elect: the store's fence protects. */
export interface Election {
  /** The name of the stored state and of its inbox. It is a best guess until `elect` has resolved. */
  readonly name: string;
  /** There while this is one of several separate tabs, which can watch each other close. */
  readonly presence?: Presence | undefined;
  /** Resolves to whether this job leads. If not, it stands by for the tab that does. */
  elect(): Promise<boolean>;
  leave(): void;
  /** The page is about to be unloaded, and the browser will release its locks. */
  unload?(): void;
}

/** For a store that no other tab can reach. */
export function uncontested(name: string): Election {
  return { name, elect: async () => true, leave() {} };
}
