// What `tidemark inspect` says of a job.
import { type ErrorCode, show } from '../../common/errors.js';
import { progressOf, readerAt } from '../../job/explain/inputs.js';
import { dated } from '../../job/explain/words.js';
import { storedIdentity } from '../../job/topology/compatibility.js';
import {
  idsOf,
  operatorNamespace,
  positionOf,
  sourceNamespace,
  timeNamespace,
} from '../../job/topology/namespaces.js';
import { countRows, type State } from '../../state/backend.js';
import { bytes } from '../inspector/panel/format.js';
import type { StoredJob } from './find.js';

/** JSON has no infinities: it is `null` before the first watermark, and `'ended'` after a flush. */
type Watermark = number | null | 'ended';

export interface Report extends StoredJob {
  bytes: number;
  sources: {
    id: string;
    events: number;
    offset: unknown;
    watermark: Watermark;
    invalid: number;
    skipped: number;
  }[];
  operators: {
    id: string;
    kind: string | null;
    version: number | null;
    entries: number;
    watermark: Watermark;
    late: number;
    unsent: number | null;
  }[];
}

export interface Failure extends StoredJob {
  error: { code: ErrorCode; message: string };
}

export function reportOn(job: StoredJob, state: State): Report {
  function timeOf(node: string): { watermark: Watermark; late: number; invalid: number } {
    const { watermark, late, invalid } = progressOf(readerAt(state, node));
    return {
      watermark: watermark === Infinity ? 'ended' : watermark === -Infinity ? null : watermark,
      late,
      invalid,
    };
  }
  const sources = idsOf(state, sourceNamespace).map((id) => {
    const { events, offset = null, skipped = 0 } = positionOf(state, id);
    const { watermark, invalid } = timeOf(timeNamespace(id));
    return {
      id,
      events,
      offset: JSON.parse(JSON.stringify(offset, asPlain)) as unknown,
      watermark,
      invalid,
      skipped,
    };
  });
  const operators = idsOf(state, operatorNamespace).map((id) => {
    const node = operatorNamespace(id);
    const { kind = null, version = null } = storedIdentity(state, node) ?? {};
    const { watermark, late } = timeOf(node);
    const unsent = kind === 'deliver' ? (readerAt(state, node).table('outbox')?.size ?? 0) : null;
    return { id, kind, version, entries: countRows(state.of(node)), watermark, late, unsent };
  });
  const byId = (a: { id: string }, b: { id: string }): number => a.id.localeCompare(b.id, 'en');
  return { ...job, bytes: state.bytes, sources: sources.sort(byId), operators: operators.sort(byId) };
}

function asPlain(_: string, value: unknown): unknown {
  if (value instanceof Map || value instanceof Set) return [...value];
  return typeof value === 'bigint' ? String(value) : value;
}

/** Stored text must not steer the terminal. */
export const printable = (text: string): string =>
  text.replaceAll(/\p{Cc}/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);

export function printReport(report: Report | Failure): string {
  const title = `Job ${show(report.name)}, in ${report.path}`;
  const lines = 'error' in report ? [report.error.message] : linesOf(report);
  return `${[title, ...lines].map(printable).join('\n')}\n`;
}

function linesOf({ sources, operators, inboxRecords, bytes: size }: Report): string[] {
  const time = (watermark: Watermark): string | null =>
    typeof watermark === 'number' ? dated(watermark) : watermark;
  const isEmpty = sources.length + operators.length === 0;
  return [
    `${isEmpty ? 'No state yet' : `${bytes(size)} of state`}${inboxRecords > 0 ? `. Records in its inbox: ${inboxRecords}` : ''}`,
    ...table(
      ['Source', 'Events', 'Watermark', 'Invalid', 'Skipped', 'Offset'],
      sources.map(({ id, events, watermark, invalid, skipped, offset }) => [
        id,
        events,
        time(watermark),
        invalid,
        skipped,
        offset === null ? null : show(offset),
      ]),
    ),
    ...table(
      ['Operator', 'Entries', 'Watermark', 'Late', 'Unsent', 'Kind'],
      operators.map(({ id, entries, watermark, late, unsent, kind }) => [
        id,
        entries,
        time(watermark),
        late,
        unsent,
        kind,
      ]),
    ),
  ];
}

function table(titles: string[], rows: (string | number | null)[][]): string[] {
  if (rows.length === 0) return [];
  const cells = [titles, ...rows].map((row) => row.map((cell) => printable(String(cell ?? '-'))));
  const widths = titles.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return [
    '',
    ...cells.map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    ),
  ];
}
