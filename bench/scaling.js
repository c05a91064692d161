// How the time grows with ten times the events, and with ten times the events and keys, for each kind of operator.
import assert from 'node:assert/strict';
import { from } from 'rxjs';
import { inTurns, printTable, speedRatio, median } from './measure.js';
import { operators, timed } from './operators.js';

/** The spans and the disorder grow with the keys, so that each key sees the same, and ten times as much is held. */
function load(count, keys) {
  const names = Array.from({ length: keys }, (_, index) => `key-${index}`);
  let seed = 1;
  const below = (bound) => (seed = (seed * 48271) % 0x7fffffff) % bound;
  const events = Array.from({ length: count }, (_, index) => ({
    key: names[below(keys)],
    ts: index + below(keys),
    v: below(10),
  }));
  return (operator) => () => {
    let results = 0;
    operator(timed(from(events), keys), 4 * keys, {}).subscribe(() => results++);
    assert.ok(results > 0);
  };
}

// The small load runs ten times, or the compiler's warming up after each collection would be most of its time.
const tenTimes = (run) => (operator) => () => Array.from({ length: 10 }, run(operator));
const loads = [tenTimes(load(40_000, 1000)), load(400_000, 1000), load(400_000, 10_000)];
const rows = [];
for (const [name, operator] of Object.entries(operators)) {
  const [small, moreEvents, moreKeys] = await inTurns(
    loads.map((run) => run(operator)),
    3,
  );
  rows.push({
    Operator: name,
    'Million events per CPU second': 400 / median(moreEvents.times),
    'Time for 10× events': 10 * speedRatio(small, moreEvents),
    'Time for 10× events and keys': 10 * speedRatio(small, moreKeys),
  });
}
printTable('From 40,000 events over 1,000 keys', rows);
