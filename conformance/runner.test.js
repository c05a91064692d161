import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { describeDifference } from './compare.js';
import { DEFAULT_SUITE, readSuite } from './suite.js';

function folderWith(text) {
  const folder = mkdtempSync(join(tmpdir(), 'suite-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'a.jsonl'), text);
  return folder;
}

describe('comparing', () => {
  const row = (key, ts, value = 0, step = 0) => ({ step, ts, key, value });
  const differs = (order, rows) =>
    describeDifference({ order, expected: { outputs: rows } }, { outputs: rows.toReversed() }) !== undefined;

  it.each([
    ['two keys at one time', [row('x', 1), row('y', 1)], ['exact']],
    ['two keys at two times', [row('x', 1), row('y', 2)], ['exact', 'timestamp']],
    ['one key', [row('x', 1, 1), row('x', 1, 2)], ['exact', 'timestamp', 'key']],
    ['two steps', [row('x', 1, 0, 0), row('y', 1, 0, 1)], ['exact', 'timestamp', 'key', 'step']],
  ])('minds the order of %s only where it is significant', (_, rows, orders) => {
    expect(['exact', 'timestamp', 'key', 'step'].filter((order) => differs(order, rows))).toEqual(orders);
  });

  it('shows the first row that is missing from any list', () => {
    const scenario = { order: 'step', expected: { outputs: [row('x', 'max')], late: [row('x', 1)] } };
    expect(describeDifference(scenario, { outputs: [row('x', Infinity, -0)], late: [] }).split('\n')).toEqual(
      [
        'late differ from row 1 on (Flink has 1 rows, Tidemark 0):',
        '  Flink    {"key":"x","step":0,"ts":1,"value":0}',
        '  Tidemark no more rows',
      ],
    );
  });
});

describe('reading a suite', () => {
  const scenario = { name: 'a', pipeline: {}, order: 'exact', steps: [], expected: {} };
  const line = JSON.stringify(scenario);

  it('takes a byte order mark, CRLF and blank lines', () => {
    expect(readSuite(folderWith(`\uFEFF${line}\r\n\r\n  \n${line}`))).toEqual([scenario, scenario]);
  });

  it.each([
    [`${line}\n\n{"name`, /a\.jsonl:3: .*JSON/],
    ['null', /a\.jsonl:1: this is not a scenario/],
    ['\n', /has no \*\.jsonl file with a scenario/],
  ])('refuses %j', (text, message) => {
    expect(() => readSuite(folderWith(text))).toThrow(message);
  });
});

describe('the command', () => {
  const tied = readSuite(DEFAULT_SUITE).find(({ name }) => name.startsWith('cep/random-skip-tied-'));
  const wrong = { ...tied, expected: { ...tied.expected, outputs: [] } };

  it.each([
    ['passes what Flink recorded', [tied], 0, '1 passed, 0 failed'],
    ['excuses no scenario by its name', [tied, wrong], 1, '1 passed, 1 failed'],
    ['refuses a run of no scenarios', [], 2, 'has no *.jsonl file with a scenario'],
  ])('%s', (_, scenarios, status, text) => {
    const folder = folderWith(scenarios.map((scenario) => JSON.stringify(scenario)).join('\n'));
    const run = spawnSync(process.execPath, ['conformance/run.js', folder], { encoding: 'utf8' });

    expect(run.stdout + run.stderr).toContain(text);
    expect(run.status).toBe(status);
  });
});
