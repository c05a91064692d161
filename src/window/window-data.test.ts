import { from, Subject } from 'rxjs';
import { count, keyBy, session, sliding, tumbling, union, windowBy, withWatermark } from 'tidemark';
import { record } from 'tidemark/testing';
import { describe, expect, it } from 'vitest';
import { hasData, isPageView, readEvents } from '../../test/support/data.js';

const timed = (maxDelay) => withWatermark({ timestamp: (row) => row.ts, maxDelay });

function countBy(row$, field, assigner) {
  const late = [];
  const output = record(
    row$.pipe(
      keyBy((row) => row[field]),
      windowBy(assigner, count(), { onLate: (row) => late.push(row) }),
    ),
  );
  return { results: output.values, late };
}

const cellsOf = (results) =>
  results.map(({ key, window, value }) => `${key} ${window.start} ${value}`).sort();

function bruteForce(rows, field, minutes) {
  const counts = new Map();
  for (const row of rows) {
    for (let back = 0; back < minutes; back++) {
      const cell = `${row[field]} ${row.ts - (row.ts % 60_000) - back * 60_000}`;
      counts.set(cell, (counts.get(cell) ?? 0) + 1);
    }
  }
  return [...counts].map((entry) => entry.join(' ')).sort();
}

describe.skipIf(!hasData)('on public event logs', () => {
  it('counts NASA page views by page and minute, cell by cell', () => {
    const views = readEvents('nasa-http').filter(isPageView);
    const { results } = countBy(from(views).pipe(timed(0)), 'path', tumbling('1m'));

    expect(results).toHaveLength(6657);
    expect(results.reduce((total, { value }) => total + value, 0)).toBe(8294);
    expect(cellsOf(results)).toEqual(bruteForce(views, 'path', 1));
  });

  it('finds the NASA sessions', () => {
    const { results } = countBy(from(readEvents('nasa-http')).pipe(timed('1s')), 'visitor', session('30m'));

    expect(results).toHaveLength(2989);
  });

  it('loses nothing of mobile messages that come out of order', () => {
    const rows = readEvents('mobile-devices');
    const minutes = countBy(from(rows).pipe(timed('6s')), 'device', tumbling('1m'));
    const lastFive = countBy(from(rows).pipe(timed('6s')), 'device', sliding('5m', '1m'));

    expect(minutes.results).toHaveLength(429);
    expect(minutes.late).toEqual([]);
    expect(cellsOf(lastFive.results)).toEqual(bruteForce(rows, 'device', 5));
  });

  it('reads the two parts of the Wikipedia log as two inputs', () => {
    const parts = [new Subject(), new Subject()];
    const edit$ = union(...parts.map((part$) => part$.pipe(timed('1s'))));
    const sessions = countBy(edit$, 'user', session('30m'));
    const minutes = countBy(edit$, 'wiki', tumbling('1m'));
    for (const row of readEvents('wikipedia-edits')) parts[row.part].next(row);
    for (const part$ of parts) part$.complete();

    expect(sessions.results).toHaveLength(11_134);
    expect(minutes.results).toHaveLength(11_571);
    expect([...sessions.late, ...minutes.late]).toEqual([]);
  });
});
