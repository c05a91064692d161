// How the time grows with ten times the events and keys: beside the hand-written loops, and for each kind of operator.
import assert from 'node:assert/strict';
import { from } from 'rxjs';
import * as tidemark from 'tidemark';
import { events as generate } from './by-hand.js';
import { atMost, inTurns, median, printTable, scaled, speedRatio } from './measure.js';
import { operators, timed } from './operators.js';
import { fraudChecks, looped, push, through, workloads } from './workloads.js';

// The small load runs ten times, or the compiler's warming up after each collection would be most of its time.
const tenTimes = (run) => () => Array.from({ length: 10 }, run).at(-1);
const growth = (small, large) => 10 * speedRatio(small, large);

const [few, many] = [generate(scaled(40_000), 1000), generate(scaled(400_000), 10_000)];
const compared = [];
for (const { name, byHand, pipeline, toNumber } of [...workloads, ...fraudChecks(tidemark)]) {
  const [loopFew, loopMany, oursFew, oursMany] = await inTurns(
    [looped(byHand), through(pipeline(), toNumber)].flatMap((connect) => [
      tenTimes(() => push(few, connect)),
      () => push(many, connect),
    ]),
    3,
  );
  assert.deepEqual([oursFew.result, oursMany.result], [loopFew.result, loopMany.result], name);
  const [theirs, ours] = [growth(loopFew, loopMany), growth(oursFew, oursMany)];
  compared.push({ Workload: name, 'By hand': theirs, Tidemark: ours, Ratio: atMost(ours / theirs, 1.3) });
}
printTable(`Time for 10× events and keys, from ${few.length} events over 1,000 keys`, compared);

/** The spans and the disorder grow with the keys, so that each key sees the same, and ten times as much is held. */
function load(length, keys) {
  const names = Array.from({ length: keys }, (_, index) => `key-${index}`);
  let seed = 1;
  const below = (bound) => (seed = (seed * 48271) % 0x7fffffff) % bound;
  const events = Array.from({ length }, (_, index) => ({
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

const count = scaled(10_000);
const [small, large] = [load(count, 1000), load(10 * count, 10_000)];
const rows = [];
for (const [name, operator] of Object.entries(operators)) {
  const measured = await inTurns([tenTimes(small(operator)), large(operator)], 1);
  rows.push({
    Operator: name,
    'Million events per CPU second': count / 100 / median(measured[0].times),
    'Time for 10× events and keys': growth(...measured),
  });
}
printTable(`Each kind of operator, from ${count} events over 1,000 keys`, rows);
