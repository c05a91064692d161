import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The recordings that come with the project. */
export const DEFAULT_SUITE = fileURLToPath(new URL('scenarios', import.meta.url));

/** The scenarios of every `*.jsonl` file in a folder. Throws if there are none, or if a line is not one. */
export function readSuite(folder) {
  const scenarios = readdirSync(folder)
    .filter((name) => name.endsWith('.jsonl'))
    .sort()
    .flatMap((name) => readScenarios(join(folder, name)));
  if (scenarios.length === 0) throw new Error(`${folder} has no *.jsonl file with a scenario in it.`);
  return scenarios;
}

function readScenarios(file) {
  // TextDecoder drops a byte order mark.
  const lines = new TextDecoder().decode(readFileSync(file)).split('\n');
  return lines.flatMap((line, index) => {
    try {
      return line.trim() === '' ? [] : [parseScenario(line)];
    } catch (cause) {
      throw new Error(`${file}:${index + 1}: ${cause.message}`, { cause });
    }
  });
}

function parseScenario(line) {
  const scenario = JSON.parse(line);
  const missing = ['name', 'pipeline', 'order', 'steps', 'expected'].filter((field) => !scenario?.[field]);
  if (missing.length > 0) throw new Error(`this is not a scenario, as it has no ${missing.join(', ')}.`);
  return scenario;
}
