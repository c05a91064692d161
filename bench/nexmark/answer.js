// From what a query has emitted to the rows that stand in the end, and from those to a verdict.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';

/** The final rows, given all of a query's results and the folder that it could write to. */
export function finalRows(name, results, folder) {
  if (name === 'q10') return loggedBids(folder);
  if (name === 'q12') return bidsOverAllWindows(results);
  if (!results.some((result) => 'key' in result)) return results;
  const latest = new Map();
  for (const result of results) {
    const key = JSON.stringify(result.key);
    if ('before' in result)
      assert.deepEqual(result.before, latest.get(key), `${name} changed a row that it never gave`);
    latest.set(key, result.value ?? result.after);
  }
  return [...latest.values()].flatMap((rows) => rows ?? []);
}

function loggedBids(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((path) => path.endsWith('.csv'));
  return files.flatMap((path) => {
    const [day, minute] = path.split(sep);
    const lines = readFileSync(join(folder, path), 'utf8').trimEnd().split('\n');
    return lines.map((line) => {
      const fields = line.split(',');
      const [auction, bidder, price, dateTime] = fields.map(Number);
      return { auction, bidder, price, dateTime, extra: fields[4], day, minute };
    });
  });
}

function bidsOverAllWindows(results) {
  const totals = new Map();
  for (const { bidder, bids, windowStart, windowEnd } of results) {
    assert.deepEqual([windowStart % 10_000, windowEnd - windowStart], [0, 10_000]);
    totals.set(bidder, (totals.get(bidder) ?? 0) + bids);
  }
  return Array.from(totals, ([bidder, bids]) => ({ bidder, bids }));
}

/** Throws unless both have the same rows, in any order, and at least one. */
export function assertSameRows(label, actual, expected) {
  assert.ok(expected.length > 0, `${label} should have no rows, which proves nothing`);
  const [got, wanted] = [actual, expected].map((rows) =>
    rows.map((row) => JSON.stringify(row, Object.keys(row).sort())).sort(),
  );
  assert.equal(got.length, wanted.length, `${label} has ${got.length} rows in place of ${wanted.length}`);
  const at = got.findIndex((row, index) => row !== wanted[index]);
  assert.ok(at < 0, `${label} has ${got[at]} in place of ${wanted[at]}`);
}
