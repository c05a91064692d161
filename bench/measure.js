// Timing and reporting for every benchmark.
import assert from 'node:assert/strict';

/** A size, times the environment's `SCALE`. */
export const scaled = (size) => Math.round(size * Number(process.env.SCALE ?? 1));

/** The CPU milliseconds that a task takes, over all threads, so that the garbage collector's count too. */
export async function cpuTime(task) {
  globalThis.gc();
  const before = process.cpuUsage();
  const result = await task();
  const { user, system } = process.cpuUsage(before);
  return { millis: (user + system) / 1000, result };
}

export const quantile = (numbers, rank) =>
  numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length * rank)];
export const median = (numbers) => quantile(numbers, 0.5);

/**
 * Runs the tasks in turns, after one round to warm up, so that a change in the machine's load meets them all.
 * Gives each task's times, round by round, and its last result.
 */
export async function inTurns(tasks, rounds, measure = cpuTime) {
  const measured = tasks.map(() => ({ times: [] }));
  for (let round = 0; round <= rounds; round++) {
    for (const [index, task] of tasks.entries()) {
      const { millis, result } = await measure(task);
      if (round > 0) measured[index].times.push(millis);
      measured[index].result = result;
    }
  }
  return measured;
}

/** The median over the rounds of how many times as fast `ours` was as `theirs`. */
export const speedRatio = (ours, theirs) =>
  median(ours.times.map((time, round) => theirs.times[round] / time));

/** The bytes in use once everything that can be collected has been. */
export function heapUsed() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

const rounded = (number) => (Math.abs(number) >= 100 ? Math.round(number) : Number(number.toPrecision(3)));

export const atLeast = (value, target) =>
  `${rounded(value)} (≥ ${target}${value >= target ? '' : ': MISSED'})`;
export const atMost = (value, target) =>
  `${rounded(value)} (≤ ${target}${value <= target ? '' : ': MISSED'})`;

/** Prints rows of like objects as a Markdown table. */
export function printTable(title, rows) {
  const heads = Object.keys(rows[0]);
  const text = (cell) => (typeof cell === 'number' ? rounded(cell).toLocaleString('en') : (cell ?? ''));
  const lines = [heads, heads.map(() => '---'), ...rows.map((row) => heads.map((head) => text(row[head])))];
  const widths = heads.map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  console.log(`\n${title}\n`);
  for (const line of lines) console.log(`| ${line.map((cell, at) => cell.padEnd(widths[at])).join(' | ')} |`);
}

/** Checks and prints the measurements of `threeWays`, for each workload in turn. */
export function printJobShares(store, workloads, measured) {
  printTable(
    `In a job on ${store}: share of the speed without a job`,
    workloads.map(({ name }, index) => {
      const [alone, replayable, live] = measured.slice(3 * index);
      assert.deepEqual([replayable.result, live.result], [alone.result, alone.result], name);
      return {
        Workload: name,
        Replayable: atLeast(speedRatio(replayable, alone), 0.7),
        Live: atLeast(speedRatio(live, alone), 0.6),
      };
    }),
  );
}
