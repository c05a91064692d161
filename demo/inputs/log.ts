// Makes a user's file fit for a job. A file is no stream: all of it is there, so it can be put in order of time,
// and then no event is late, whichever way round it was written.
import { DAY, MINUTE, type ShopEvent } from '../events.js';
import { type Fields, nonNumbers, toEvent } from './fields.js';
import { rowsOf, show } from './rows.js';

export interface Log {
  name: string;
  /** A `ShopEvent` a line, in order of time. */
  events: Blob;
  count: number;
  /** The first and the last timestamp. */
  from: number;
  to: number;
  /** What a bar must stand for, if the whole log is to fit in a chart. */
  step: number;
  /** How many events were older than one above them. */
  outOfOrder: number;
  skipped: number;
  /** Why the first few lines were skipped. */
  problems: string[];
  /** Which values were left out of events that count. A log that an earlier page has stored has none. */
  omissions?: Omission[];
}

/** The lines on which a field is not a number, and the first of them. */
interface Omission {
  field: string;
  count: number;
  line: number;
  value: string;
}

/** They are sorted in memory. */
const MAX_EVENTS = 2_000_000;
const MAX_BARS = 180;
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((minutes) => minutes * MINUTE);

export async function readLog(
  file: File,
  fields: Fields,
  onLine?: (line: number) => void,
  maxEvents = MAX_EVENTS,
): Promise<Log> {
  const problems: string[] = [];
  let skipped = 0;
  function skip(line: number, problem: string): void {
    if (++skipped <= 3) problems.push(`Line ${line} ${problem}`);
  }

  const omissions = new Map<string, Omission>();
  function omit(field: string, line: number, value: unknown): void {
    const omission = omissions.get(field) ?? { field, count: 0, line, value: show(value) };
    omission.count++;
    omissions.set(field, omission);
  }

  const read: { line: number; event: ShopEvent }[] = [];
  for await (const { line, row } of rowsOf(file, skip)) {
    onLine?.(line);
    const event = toEvent(row, fields);
    if (typeof event === 'string') {
      skip(line, event);
      continue;
    }
    for (const field of nonNumbers(row, fields)) omit(field, line, row.get(field));
    if (read.push({ line, event }) > maxEvents)
      throw new Error(`It has over ${maxEvents.toLocaleString('en')} events. Split it, and try a part.`);
  }
  if (read.length === 0) throw new Error(`No line makes an event.\n${problems.join('\n')}`);

  const isFarOff = farOffTest(Float64Array.from(read, ({ event }) => event.ts).sort());
  const events: ShopEvent[] = [];
  let [from, to] = [Infinity, -Infinity];
  for (const { line, event } of read) {
    if (isFarOff(event.ts)) {
      skip(line, `is dated ${new Date(event.ts).toISOString()}, far from all the rest`);
      continue;
    }
    [from, to] = [Math.min(from, event.ts), Math.max(to, event.ts)];
    event.delay = to - event.ts;
    events.push(event);
  }
  events.sort((a, b) => a.ts - b.ts);

  const least = (to - from) / MAX_BARS;
  return {
    name: file.name,
    events: new Blob([events.map((event) => JSON.stringify(event)).join('\n')]),
    count: events.length,
    from,
    to,
    step: STEPS.find((step) => step >= least) ?? Math.ceil(least / DAY) * DAY,
    outOfOrder: events.filter(({ delay }) => delay > 0).length,
    skipped,
    problems,
    omissions: [...omissions.values()],
  };
}

/** A wrong clock would squeeze the real events into one bar. Only a hundredth at each end can be taken for that. */
function farOffTest(sorted: Float64Array): (time: number) => boolean {
  const few = sorted.length < 5 ? 0 : Math.ceil(sorted.length / 100);
  const [first, last] = [sorted[few] ?? 0, sorted.at(-1 - few) ?? 0];
  const margin = Math.max(10 * (last - first), 30 * DAY);
  return (time) => time < first - margin || time > last + margin;
}
