// What jsdom lacks, or Jest's fake timers hold up. Each module of the CommonJS build takes these in place of the globals.
import { Deserializer, Serializer } from 'node:v8';
import * as threads from 'node:worker_threads';
import { builtInOf, isDate, isMapOrSet } from '../common/realm.js';

export { TextDecoder, TextEncoder } from 'node:util';
export { MessageChannel } from 'node:worker_threads';

/** For a store that spans tabs, as on `fake-indexeddb`. A job that a test leaves open must not keep Jest from exiting. */
export class BroadcastChannel extends threads.BroadcastChannel {
  constructor(name: string) {
    super(name);
    this.unref();
  }
}

export function queueMicrotask(task: () => void): void {
  void Promise.resolve().then(task);
}

/** Node makes the copy in its own realm, where it would fail a test's `instanceof` and `toStrictEqual`. */
export function structuredClone<T>(value: T): T {
  const serializer = new Serializer();
  serializer.writeHeader();
  serializer.writeValue([value]);
  const deserializer = new Deserializer(serializer.releaseBuffer());
  deserializer.readHeader();
  const copy = deserializer.readValue() as [T];

  const objects = new Set<object>([copy]);
  for (const object of objects) {
    // A fake clock replaces `Date`, but its dates still name the real one.
    const type = isDate(object) ? new Date(0).constructor : Reflect.get(globalThis, builtInOf(object));
    const parts = isMapOrSet(object) ? [...object.entries()].flat() : Object.values(object);
    for (const part of parts) if (typeof part === 'object' && part !== null) objects.add(part as object);
    if (type) Object.setPrototypeOf(object, (type as { prototype: object }).prototype);
  }
  return copy[0];
}
