import { map } from 'rxjs';
import { aggregate, intervalJoin, keyBy, maxBy, minBy, reduce, union } from 'tidemark';
import { cep } from './cep.js';
import { choose } from './choose.js';
import { program } from './programs.js';
import { coGrouped, joined, windowed } from './windows.js';

/**
 * Turns a scenario's `pipeline` into operators on its inputs. The result emits `{ list?, key, window?, value }`.
 * `setup.id(name)` gives an operator's id, `setup.onLate` takes a late event, and `setup.generalPath` keeps
 * windows from taking any short cut.
 */
export function buildPipeline(pipeline, a$, b$, setup) {
  const byKey = keyBy((event) => event.key);
  const options = { id: setup.id(pipeline.operator), onLate: ({ value }) => setup.onLate(value) };
  const onUnion = (operator) => (b$ ? union(a$, b$) : a$).pipe(byKey, operator);
  const onSides = (build) => a$.pipe(byKey, build(b$.pipe(byKey)));
  return choose('operator', pipeline.operator, {
    rolling: () => onUnion(rolling(pipeline, { id: options.id })),
    window: () => onUnion(windowed(pipeline, options, setup)),
    process: () => onUnion(program(pipeline.program, options)),
    cep: () => onUnion(cep(pipeline, options)),
    coGroup: () => onSides((right$) => coGrouped(pipeline, right$, options, setup)),
    join: () => onSides((right$) => joined(pipeline, right$, options, setup)),
    intervalJoin() {
      const { lower, upper, lowerExclusive, upperExclusive } = pipeline;
      const bounds = { lower, upper, lowerExclusive, upperExclusive };
      return onSides((right$) => intervalJoin(right$, bounds, (a, b) => [a.id, b.id], options));
    },
  });
}

function rolling({ function: name, first = true }, options) {
  const onValue = (combine) => reduce((a, b) => ({ ...a, value: combine(a.value, b.value) }), options);
  const whole = (by) =>
    aggregate(
      by((event) => event.value, { tie: first ? 'first' : 'last' }),
      options,
    );
  const operator = choose('function', name, {
    sum: () => onValue((a, b) => a + b),
    min: () => onValue(Math.min),
    max: () => onValue(Math.max),
    minBy: () => whole(minBy),
    maxBy: () => whole(maxBy),
    reduce: () => reduce((previous, next) => ({ ...next, value: next.value - previous.value }), options),
  });
  const toRow = ({ key, value: { id, value } }) => ({ key, value: { id, value } });
  return (event$) => event$.pipe(operator, map(toRow));
}
