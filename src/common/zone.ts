// With zone.js, Angular checks the whole page after each timer that was set in its zone, and is not stable while one
// is pending. So our timers are set outside it, and each subscriber is called in the zone that it has subscribed in.

interface Zone {
  readonly parent: Zone;
  getZoneWith(key: string): Zone | null;
  run<R>(work: () => R): R;
}

const angularZone = (): Zone | null | undefined =>
  (globalThis as { Zone?: { current: Zone } }).Zone?.current.getZoneWith('isAngularZone');

/** It leaves only Angular's zone, so that `fakeAsync` around that still drives the timers. */
export const outsideAngular = <R extends object>(work: () => R): R =>
  angularZone()?.parent.run(work) ?? work();

/** Binds a listener to Angular's zone, if that is the present one. */
export function inThisZone<T = void>(listener: (value: T) => void): (value: T) => void {
  const zone = angularZone();
  // Angular waits for the promise, and so checks once for all the results of a task.
  return zone ? (value) => zone.run(() => void Promise.resolve(listener(value)).then()) : listener;
}
