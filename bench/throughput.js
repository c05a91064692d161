// Tidemark beside a hand-written loop, the usual RxJS idiom and db-ivm, all in one process.
import assert from 'node:assert/strict';
import { D2, MultiSet, output, reduce } from '@tanstack/db-ivm';
import { groupBy, mergeMap, scan } from 'rxjs';
import { events as generate } from './by-hand.js';
import { atLeast, inTurns, median, printTable, scaled, speedRatio } from './measure.js';
import { looped, push, through, workloads } from './workloads.js';

const ROUNDS = 5;
const events = generate(scaled(2_000_000));
const rate = ({ times }, count) => count / median(times) / 1000;

const measured = await inTurns(
  workloads.flatMap(({ byHand, pipeline }) => [
    () => push(events, looped(byHand)),
    () => push(events, through(pipeline())),
  ]),
  ROUNDS,
);
printTable(
  'Million events per CPU second',
  workloads.map(({ name, target }, index) => {
    const [byHand, ours] = measured.slice(2 * index);
    assert.equal(ours.result, byHand.result, name);
    return {
      Workload: name,
      'By hand': rate(byHand, events.length),
      Tidemark: rate(ours, events.length),
      'Share of by hand': atLeast(speedRatio(ours, byHand), target),
    };
  }),
);

const peers = {
  'RxJS groupBy, mergeMap, scan': (event$, emit) =>
    event$
      .pipe(
        groupBy((e) => e.key),
        mergeMap((group$) => group$.pipe(scan((total, e) => total + e.v, 0))),
      )
      .subscribe(emit),

  // The graph runs once for each event, which is what it takes to have a result for each.
  '@tanstack/db-ivm reduce': (event$, emit) => {
    const graph = new D2();
    const input = graph.newInput();
    const totals = new Map();
    input.pipe(
      reduce((values) => [[values.reduce((total, [value, copies]) => total + value * copies, 0), 1]]),
      output((changes) => {
        for (const [[key, total], copies] of changes.getInner()) if (copies > 0) totals.set(key, total);
      }),
    );
    graph.finalize();
    event$.subscribe((e) => {
      input.sendData(new MultiSet([[[e.key, e.v], 1]]));
      graph.run();
      emit(totals.get(e.key));
    });
  },
};
const few = events.slice(0, scaled(200_000));
const [byHand, ...others] = await inTurns(
  [looped(workloads[0].byHand), ...Object.values(peers)].map((connect) => () => push(few, connect)),
  3,
);
printTable(
  'Other ways to the running sum',
  Object.keys(peers).map((name, index) => {
    assert.equal(others[index].result, byHand.result, name);
    return {
      Library: name,
      'Million events per CPU second': rate(others[index], few.length),
      'Share of by hand': speedRatio(others[index], byHand),
    };
  }),
);
