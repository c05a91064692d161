// The figures of the whole job.
import type { NodeSample, Sample } from '../../../job/explain/sample.js';
import { html, setText, svg } from './dom.js';
import { amount, bytes, counted, duration } from './format.js';
import { type History, LENGTH, total } from './history.js';

interface Reading {
  /** What the sparkline draws. */
  level: number | undefined;
  text: string;
  note: string;
  isWarning?: boolean;
}

type Gauge = (sample: Sample, history: History, at: number) => Reading;

const NONE = '–';

const sourcesOf = ({ nodes }: Sample): NodeSample[] => nodes.filter(({ type }) => type === 'source');
const labelOf = ({ id, name }: NodeSample): string => id ?? name.replace(/^time /, '');

const GAUGES: Record<string, Gauge> = {
  'Events a second'(sample, history, at) {
    const level = history.rate((each) => total(sourcesOf(each), ({ emitted }) => emitted), at);
    const note = `from ${counted(sourcesOf(sample).length, 'source')}`;
    return { level, text: level === undefined ? NONE : amount(level), note };
  },
  'Watermark lag'({ nodes, time }) {
    const active = nodes.filter(({ state }) => state === 'running');
    const waiting = active.filter(({ watermark }) => watermark === 'none yet');
    const culprit = waiting.find(({ type }) => type === 'withWatermark') ?? waiting[0];
    if (culprit)
      return { level: undefined, text: 'None yet', note: `at ${labelOf(culprit)}`, isWarning: true };
    const [slowest] = active
      .filter(({ watermark }) => typeof watermark === 'number')
      .sort((a, b) => Number(a.watermark) - Number(b.watermark));
    if (!slowest) return { level: undefined, text: NONE, note: 'no event time is running' };
    const level = time - Number(slowest.watermark);
    return {
      level,
      text: duration(Math.abs(level)),
      note: level < 0 ? 'ahead of the clock' : 'behind the clock',
    };
  },
  'Late events'({ nodes }) {
    // One event may be late for many operators, so a sum would count it many times.
    const [worst, ...others] = nodes.filter(({ late }) => late > 0).sort((a, b) => b.late - a.late);
    const [level, invalid] = [worst?.late ?? 0, total(nodes, (node) => node.invalid)];
    const place = worst ? `${others.length > 0 ? 'the most, ' : ''}at ${labelOf(worst)}` : 'at any operator';
    const note = invalid > 0 ? `and ${amount(invalid)} set aside` : place;
    return { level, text: amount(level), note, isWarning: level + invalid > 0 };
  },
  'State size': ({ nodes, stateBytes }) => ({
    level: stateBytes,
    text: stateBytes === undefined ? NONE : bytes(stateBytes),
    note: counted(
      total(nodes, ({ entries }) => entries),
      'entry',
      'entries',
    ),
  }),
  'Last checkpoint': ({ lastCheckpoint: last, time }) => ({
    level: last?.bytes,
    text: last ? `${duration(Math.max(0, time - last.time))} ago` : NONE,
    note: last ? `${bytes(last.bytes)} written` : 'none in this run',
  }),
  'Unsent results'({ nodes }) {
    const sinks = nodes.filter(({ unsent }) => unsent !== undefined);
    if (sinks.length === 0) return { level: undefined, text: NONE, note: 'nothing is delivered' };
    const level = total(sinks, ({ unsent }) => unsent);
    return { level, text: amount(level), note: `in ${counted(sinks.length, 'outbox', 'outboxes')}` };
  },
};

export function createTiles(): { element: HTMLElement; show(history: History): void } {
  const tiles = Object.entries(GAUGES).map(([title, gauge]) => {
    const [figure, note, line] = [html('strong'), html('small'), svg('path')];
    const box = { viewBox: `0 -1 ${LENGTH - 1} 22`, preserveAspectRatio: 'none', 'aria-hidden': 'true' };
    const element = html(
      'div',
      { class: 'tile' },
      html('dt', {}, title),
      html('dd', {}, figure, note, svg('svg', box, line)),
    );
    return { gauge, element, figure, note, line };
  });
  return {
    element: html('dl', { class: 'tiles' }, ...tiles.map(({ element }) => element)),
    show(history) {
      for (const { gauge, element, figure, note, line } of tiles) {
        const readings = history.samples.map((sample, at) => gauge(sample, history, at));
        const latest = readings.at(-1) as Reading;
        setText(figure, latest.text);
        setText(note, latest.note);
        element.classList.toggle('warning', !!latest.isWarning);
        line.setAttribute('d', sparkline(readings.map(({ level }) => level)));
      }
    },
  };
}

/** From zero up, and ending at the right edge. */
function sparkline(levels: readonly (number | undefined)[]): string {
  const highest = Math.max(...levels.map((level) => Math.abs(level ?? 0))) || 1;
  const points = levels.map((level, at) => {
    if (level === undefined) return '';
    const pen = levels[at - 1] === undefined ? 'M' : 'L';
    return `${pen}${LENGTH - levels.length + at} ${(20 - (20 * Math.abs(level)) / highest).toFixed(1)}`;
  });
  return points.join('');
}
