import fc from 'fast-check';
import { expect, it } from 'vitest';
import { HeapTables } from '../../../state/heap/tables.js';
import { settleMove } from './moving-rows.js';

it("ends with a row's last value however its senders' changes interleave, by changes that follow from each other", () => {
  const history = fc.array(fc.record({ task: fc.nat(2), row: fc.option(fc.nat(3), { nil: undefined }) }));
  const property = fc.property(history, fc.infiniteStream(fc.nat()), (steps, choices) => {
    const queues: unknown[][] = [[], [], []];
    steps.forEach(({ task, row }, index) => {
      if (index > 0 && steps[index - 1].task !== task) queues[steps[index - 1].task].push(undefined);
      queues[task].push(row);
    });
    const state = new HeapTables();
    let shown;
    for (let waiting; (waiting = [0, 1, 2].filter((task) => queues[task].length > 0)).length > 0;) {
      const task = waiting[choices.next().value % waiting.length];
      const change = settleMove(state, task, { key: 'k', before: undefined, after: queues[task].shift() });
      if (!change) continue;
      expect(change.before).toBe(shown);
      shown = change.after;
    }
    expect(shown).toBe(steps.at(-1)?.row);
  });
  fc.assert(property);
});
