// Usage: npm run conformance -- [DIR]. Compares Tidemark with every recording of Flink in DIR.
import { resolve } from 'node:path';
import { describeDifference } from './compare.js';
import { play } from './play.js';
import { DEFAULT_SUITE, readSuite } from './suite.js';

function readArguments([folder = DEFAULT_SUITE, ...rest]) {
  try {
    if (rest.length > 0) throw new Error('give one folder at most.');
    // npm runs scripts in the package's root, and says in INIT_CWD where the user was.
    return readSuite(resolve(process.env.INIT_CWD ?? '.', folder));
  } catch (error) {
    console.error(`conformance: ${error.message}\nUsage: npm run conformance -- [folder of *.jsonl files]`);
    process.exit(2);
  }
}

function problemOf(scenario) {
  try {
    return describeDifference(scenario, play(scenario));
  } catch (error) {
    return String(error);
  }
}

const scenarios = readArguments(process.argv.slice(2));
let failed = 0;
for (const scenario of scenarios) {
  const problem = problemOf(scenario);
  if (problem === undefined) continue;
  failed++;
  console.log(`FAIL ${scenario.name}\n${JSON.stringify(scenario.pipeline)}\n${problem}\n`);
}
console.log(`${scenarios.length - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
