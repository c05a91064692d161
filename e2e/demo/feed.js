import { OPENING, received, simulate } from '../../demo/inputs/simulation.js';

/** The first events of the simulated feed, from one uninterrupted run. */
export function feedEvents(count, disorder) {
  const feed = simulate(OPENING);
  return Array.from({ length: count }, () => received(feed.next().value, disorder));
}
