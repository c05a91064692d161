// Usage: npm run conformance -- [DIR]. Compares Tidemark with every recording of Flink in DIR.
import { resolve } from 'node:path';
import { mayDiffer } from './cep.js';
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

function judge(scenario) {
  try {
    const difference = describeDifference(scenario, play(scenario));
    if (difference === undefined) return { verdict: 'passed' };
    return { verdict: mayDiffer(scenario.name) ? 'excused' : 'failed', problem: difference };
  } catch (error) {
    return { verdict: 'failed', problem: String(error) };
  }
}

const totals = { passed: 0, failed: 0, excused: 0 };
for (const scenario of readArguments(process.argv.slice(2))) {
  const { verdict, problem } = judge(scenario);
  totals[verdict]++;
  if (verdict === 'excused') console.log(`Not counted, as Flink's choice is an accident: ${scenario.name}`);
  if (verdict === 'failed')
    console.log(`FAIL ${scenario.name}\n${JSON.stringify(scenario.pipeline)}\n${problem}\n`);
}
console.log(`${totals.passed} passed, ${totals.failed} failed`);
process.exitCode = totals.failed > 0 ? 1 : 0;
