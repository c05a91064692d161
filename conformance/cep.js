// The operator "cep" of a scenario, in terms of matchPattern.
import { map, pipe } from 'rxjs';
import { matchPattern } from 'tidemark';

const valueIn = (values) => (event) => values.includes(event.value);

function addStage(pattern, stage) {
  const { name, link, where, times, timesOrMore, until } = stage;
  if (link.startsWith('not')) return pattern[link](valueIn(where));
  let result = pattern[link](name, valueIn(where));
  if (times) result = result.times(...[times].flat());
  if (timesOrMore) result = result.timesOrMore(timesOrMore);
  for (const flag of ['oneOrMore', 'optional', 'consecutive', 'allowCombinations', 'greedy'])
    if (stage[flag]) result = result[flag]();
  return until ? result.until(valueIn(until)) : result;
}

function build(start, { pattern: stages, within, skip }) {
  let pattern = stages.reduce(addStage, start);
  if (within) pattern = pattern.within(within);
  return skip && skip.type !== 'noSkip' ? pattern[skip.type](skip.stage) : pattern;
}

const toIds = (match) =>
  Object.fromEntries(Object.entries(match).map(([stage, events]) => [stage, events.map(({ id }) => id)]));

/** From keyed events to `{ list, key, value }`, where `list` names the part of `expected` that the row is for. */
export function cep(pipeline, { id, onLate }) {
  return pipe(
    matchPattern((start) => build(start, pipeline), { id, onLate, timeouts: pipeline.timeouts }),
    map(({ key, value, timedOut }) => ({
      list: timedOut ? 'timeouts' : 'outputs',
      key,
      value: toIds(value),
    })),
  );
}
