import { describe, expect, it } from 'vitest';
import { describeDifference } from './compare.js';
import { play, playWithRestarts } from './play.js';
import { DEFAULT_SUITE, readSuite } from './suite.js';

// SUITE=folder runs other recordings in the same three ways.
const scenarios = readSuite(process.env.SUITE ?? DEFAULT_SUITE);
const named = (list) => list.map((scenario) => [scenario.name, scenario]);

function expectRecording(scenario, rows) {
  const difference = describeDifference(scenario, rows);
  if (difference) expect.fail(`${JSON.stringify(scenario.pipeline)}\n${difference}`);
}

/** Whether the end of time expires all of a pipeline's state. */
const expires = ({ operator, assigner, within }) =>
  assigner ? !['global', 'count'].includes(assigner.type) : operator === 'intervalJoin' || within > 0;

describe('without a job', () => {
  it.each(named(scenarios))('%s', (_, scenario) => expectRecording(scenario, play(scenario)));
});

describe('on the general window path', () => {
  it.each(named(scenarios.filter(({ pipeline }) => pipeline.assigner)))('%s', (_, scenario) =>
    expectRecording(scenario, play(scenario, { generalPath: true })),
  );
});

describe('with a restart after every step, leaving nothing once all has expired', () => {
  it.each(named(scenarios))('%s', async (_, scenario) => {
    const { rows, held } = await playWithRestarts(scenario);
    // Stricter than the recording, which leaves some of the order open.
    expect(rows).toEqual(play(scenario));
    if (!expires(scenario.pipeline)) return;
    // Only a trigger that purges can give results without ever holding anything.
    if (rows.outputs.length > 0 && scenario.pipeline.trigger?.type !== 'purging')
      expect(Math.max(...held)).toBeGreaterThan(0);
    expect(held.at(-1)).toBe(0);
  });
});
