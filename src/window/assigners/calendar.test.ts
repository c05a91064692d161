import fc from 'fast-check';
import { of } from 'rxjs';
import { calendar, count, keyBy, windowBy, withWatermark } from 'tidemark';
import { record } from 'tidemark/testing';
import { describe, expect, it, vi } from 'vitest';

const windowAt = (assigner, time) => assigner.assign(undefined, time)[0];

describe('a window runs from the first instant of its first date', () => {
  // prettier-ignore
  it.each([
    ['a day of 23 hours', 'day', 'Europe/Berlin', '2024-03-31T00:00+01:00', '2024-04-01T00:00+02:00'],
    ['a day of 25 hours', 'day', 'America/New_York', '2024-11-03T00:00-04:00', '2024-11-04T00:00-05:00'],
    ['a skipped midnight', 'day', 'America/Sao_Paulo', '2018-11-04T01:00-02:00', '2018-11-05T00:00-02:00'],
    ['a midnight put off', 'day', 'America/Sao_Paulo', '2019-02-16T00:00-02:00', '2019-02-17T00:00-03:00'],
    ['a repeated midnight', 'day', 'America/Havana', '2023-11-05T00:00-04:00', '2023-11-06T00:00-05:00'],
    ['a step back into yesterday', 'day', 'America/St_Johns', '2010-11-07T00:00-02:30', '2010-11-08T00:00-03:30'],
    ['a jump from before midnight to after it', 'day', 'America/Toronto', '1919-03-31T00:30-04:00', '1919-04-01T00:00-04:00'],
    ['a half-hour shift', 'day', 'Australia/Lord_Howe', '2024-10-06T00:00+10:30', '2024-10-07T00:00+11:00'],
    ['the day before a skipped day', 'day', 'Pacific/Apia', '2011-12-29T00:00-10:00', '2011-12-31T00:00+14:00'],
    ['the day after it', 'day', 'Pacific/Apia', '2011-12-31T00:00+14:00', '2012-01-01T00:00+14:00'],
    ['a week of six days', 'week', 'Pacific/Apia', '2011-12-26T00:00-10:00', '2012-01-02T00:00+14:00'],
    ['an offset with seconds', 'day', 'Africa/Monrovia', '1969-12-31T00:44:30Z', '1970-01-01T00:44:30Z'],
    ['a leap month', 'month', 'Asia/Kathmandu', '2024-02-01T00:00+05:45', '2024-03-01T00:00+05:45'],
    ['a month across a change', 'month', 'Europe/London', '2024-10-01T00:00+01:00', '2024-11-01T00:00Z'],
    ['a month of the first century', 'month', 'UTC', '0050-12-01T00:00Z', '0051-01-01T00:00Z'],
  ])('%s', (_, unit, timeZone, from, to) => {
    const assigner = calendar(unit, { timeZone });
    const window = { start: Date.parse(from), end: Date.parse(to) };
    for (let time = window.start; time < window.end; time += 1_800_000)
      expect(windowAt(assigner, time)).toEqual(window);
    expect(windowAt(assigner, window.end - 1)).toEqual(window);
    expect(windowAt(assigner, window.start - 1).end).toBe(window.start);
    expect(windowAt(assigner, window.end).start).toBe(window.end);
  });

  it('as Intl has it, in any zone', () => {
    const zones = fc.constantFrom(...Intl.supportedValuesOf('timeZone'));
    const times = fc.noBias(fc.integer({ min: Date.UTC(1880, 0), max: Date.UTC(2100, 0) }));
    fc.assert(
      fc.property(zones, times, fc.constantFrom('day', 'month'), (timeZone, time, unit) => {
        const day = unit === 'day' ? 'numeric' : undefined;
        const format = new Intl.DateTimeFormat('en', { timeZone, year: 'numeric', month: 'numeric', day });
        const { start, end } = windowAt(calendar(unit, { timeZone }), time);
        const isSame = [start - 1, start, end - 1, end].map(
          (at) => format.format(at) === format.format(time),
        );
        expect(isSame).toEqual([false, true, true, false]);
      }),
      { numRuns: 300 },
    );
  });
});

it.each([
  [undefined, '2024-05-13'],
  ['wednesday', '2024-05-15'],
  ['thursday', '2024-05-09'],
  ['sunday', '2024-05-12'],
])('with weekStartsOn %s, puts Wednesday 15 May in the week from %s', (weekStartsOn, first) => {
  const weeks = calendar('week', { timeZone: 'Asia/Tokyo', weekStartsOn });
  expect(windowAt(weeks, Date.parse('2024-05-15T00:00+09:00')).start).toBe(
    Date.parse(`${first}T00:00+09:00`),
  );
});

it("uses the machine's zone by default", () => {
  expect(windowAt(calendar('day'), new Date(2024, 4, 15, 12).getTime()).start).toBe(
    new Date(2024, 4, 15).getTime(),
  );
});

it('asks Intl for each boundary, not for each event, in whatever order they come', () => {
  const asked = vi.spyOn(Intl.DateTimeFormat.prototype, 'format', 'get');
  const days = calendar('day', { timeZone: 'Europe/Berlin' });
  for (let i = 0; i < 10_000; i++) windowAt(days, Date.UTC(2024, 2, 25) + ((i * 7919) % 10_000) * 86_400);
  expect(asked.mock.calls.length).toBeGreaterThan(10);
  expect(asked.mock.calls.length).toBeLessThan(30);
});

it('counts local days in windowBy', () => {
  const output = record(
    of('2024-03-30T23:59+01:00', '2024-03-31T00:00+01:00', '2024-03-31T23:59+02:00').pipe(
      withWatermark({ timestamp: (time) => time }),
      keyBy(() => 'a'),
      windowBy(calendar('day', { timeZone: 'Europe/Berlin' }), count()),
    ),
  );
  expect(output.values.map(({ window, value }) => [(window.end - window.start) / 3_600_000, value])).toEqual([
    [24, 1],
    [23, 2],
  ]);
});

it('reaches almost as far as Date, and refuses what is beyond', () => {
  const months = calendar('month', { timeZone: 'Europe/Berlin' });
  for (const time of [-8.63999e15, 8.63999e15]) {
    expect(windowAt(months, time).start).toBeLessThanOrEqual(time);
    expect(windowAt(months, time).end).toBeGreaterThan(time);
  }
  expect(() => windowAt(months, 8.64e15)).toThrow('beyond the calendar');
});

it.each([
  ['day', { timeZone: 'Mars/Olympus' }, 'timeZone must be a time zone that Intl knows'],
  ['day', { timeZone: '' }, 'timeZone must be'],
  ['day', { timeZone: null }, 'timeZone must be'],
  ['day', { timezone: 'UTC' }, 'each option must be'],
  ['day', { weekStartsOn: 'monday' }, 'each option must be'],
  ['week', { weekStartsOn: 1 }, 'weekStartsOn must be one of "monday"'],
  ['year', {}, 'unit must be'],
])('refuses a %s with %j when built', (unit, options, message) => {
  expect(() => calendar(unit, options)).toThrow(message);
});
