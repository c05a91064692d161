import uPlot from 'uplot';
import { MINUTE, startOfMinute } from '../events.js';
import type { Figures } from '../pipelines.js';
import { color, timeChart } from './chart.js';
import { toFigure, toSpan } from './dom.js';

const WHOLE = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((power) => [power, 2 * power, 5 * power]);
const SPANS = [5, 10, 20, 60, 300, 900, ...WHOLE.map((hours) => hours * 3600)];

const bars = (name: string): uPlot.Series => ({
  paths: uPlot.paths.bars?.({ size: [0.78, Infinity, 1], radius: 0.12 }),
  fill: color(name),
  width: 0,
  points: { show: false },
});
const dots = (name: string, size: number): uPlot.Series => ({
  paths: () => null,
  points: { show: true, size, width: 0, fill: color(name) },
});
const line = (name: string): uPlot.Series => ({
  stroke: color(name),
  width: 2,
  points: { size: 5, fill: color(name), space: 14 },
});

const drawMinutes = timeChart('minutes-chart', {
  series: [bars('late'), bars('accent'), bars('open')],
  label: toFigure,
  top: 5,
  steps: WHOLE,
});
const drawArrivals = timeChart('arrivals-chart', {
  series: [dots('dot', 5), dots('late', 8)],
  label: toSpan,
  top: 20_000,
  steps: SPANS.map((seconds) => seconds * 1000),
});
const drawLatency = timeChart('latency-chart', {
  series: [{ ...line('accent'), fill: color('wash') }, line('muted')],
  label: (millis) => `${toFigure(millis)} ms`,
  top: 5,
  steps: WHOLE,
});

/** Each minute that has a window or late events, in order. */
export function minutesOf({ minutes, late }: Figures) {
  const windows = new Map(minutes.map((row) => [row.window.start, row]));
  const missed = new Map(late.map(({ key, value }) => [key, value]));
  return [...new Set([...windows.keys(), ...missed.keys()])]
    .sort((a, b) => a - b)
    .map((start) => ({
      start,
      events: windows.get(start)?.value ?? 0,
      late: missed.get(start) ?? 0,
      isOpen: windows.get(start)?.timing === 'early',
    }));
}

export function drawCharts(figures: Figures): void {
  const { arrivals, latency } = figures;
  const watermark = figures.watermark[0]?.value;
  // The charts end at the present of event time, which for an old log is long ago.
  const now = Math.max(watermark ?? -Infinity, arrivals[0]?.value.newest ?? 0);
  const to = startOfMinute(now) + 1.5 * MINUTE;
  const from = Math.min(to - 20 * MINUTE, figures.minutes[0]?.window.start ?? to);

  // uPlot makes a bar as wide as the least gap in the data, so the empty minutes are listed too.
  const known = new Map(minutesOf(figures).map((minute) => [minute.start, minute]));
  const first = Math.max(startOfMinute(from), startOfMinute(now) - 1500 * MINUTE);
  const length = known.size > 0 ? (to - first) / MINUTE : 0;
  const starts = Array.from({ length }, (_, index) => first + index * MINUTE);
  const minutes = starts.map((start) => known.get(start));
  drawMinutes({
    from,
    to,
    watermark,
    data: [
      starts.map((start) => start + MINUTE / 2),
      minutes.map((minute) => (minute?.late ? minute.events + minute.late : null)),
      minutes.map((minute) => (minute && !minute.isOpen ? minute.events : null)),
      minutes.map((minute) => (minute?.isOpen ? minute.events : null)),
    ],
  });

  const recent = arrivals.map(({ value }) => value).sort((a, b) => a.ts - b.ts);
  const delays = (areLate: boolean) =>
    recent.map(({ ts, newest, isLate }) => (isLate === areLate ? newest - ts : null));
  drawArrivals({
    from: Math.max(now - 15 * MINUTE, Math.min(now - 2.25 * MINUTE, recent[0]?.ts ?? now) - 5000),
    to: now + 8000,
    watermark,
    data: [recent.map(({ ts }) => ts), delays(false), delays(true)],
  });

  drawLatency({
    from,
    to,
    data: [
      latency.map(({ window }) => window.start + MINUTE / 2),
      latency.map(({ value: [, p95] }) => p95),
      latency.map(({ value: [median] }) => median),
    ],
  });
}
