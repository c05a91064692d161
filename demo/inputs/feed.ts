import { interval, mergeMap, type Observable, timeInterval } from 'rxjs';
import type { Replayed } from 'tidemark';
import { HOUR, type ShopEvent } from '../events.js';
import { recall } from '../storage.js';
import { OPENING, received, simulate } from './simulation.js';

/** Events a second, and the worst delay in seconds. */
const DEFAULTS = { rate: 20, disorder: 45 };

export type Setting = keyof typeof DEFAULTS;

/** Settings are in localStorage, so that they reach whichever tab runs the feed. */
export const setting = (name: Setting): number => Number(recall(name) ?? DEFAULTS[name]);

/** Plays the simulation from just past an offset. Its first hour comes in a rush, to fill the charts. */
export function playFeed(after = OPENING): Observable<Replayed<ShopEvent, number>> {
  const events = simulate(after);
  let offset = after;
  let owed = 0;
  return interval(50).pipe(
    timeInterval(),
    mergeMap(function* (tick) {
      const disorder = setting('disorder');
      const isRush = offset < OPENING + HOUR;
      owed += isRush ? 1000 : (setting('rate') * Math.min(tick.interval, 2000)) / 1000;
      for (; owed >= 1; owed--) {
        const next = events.next().value;
        offset = next.arrival;
        yield { value: received(next, disorder), offset };
      }
    }),
  );
}
