import uPlot from 'uplot';
import { MINUTE, startOf } from '../events.js';
import { color, timeChart } from './chart.js';
import { toFigure, toSpan } from './format.js';
import { type Shown, windowsOf } from './shown.js';

const WHOLE = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((power) => [power, 2 * power, 5 * power]);
const SPANS = [5, 10, 20, 60, 300, 900, 3600, 21_600, ...WHOLE.map((days) => days * 86_400)];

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
  points: { show: true, size: 4, fill: color(name) },
});

const drawCounts = timeChart('counts-chart', {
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

export function drawCharts(shown: Shown): void {
  const { step, watermark } = shown;
  const arrivals = shown.arrivals.map(({ value }) => value).sort((a, b) => a.ts - b.ts);
  // The charts end at the present of event time, which for an old log is long ago.
  const times = [watermark, arrivals.at(-1)?.ts].filter((time): time is number => Number.isFinite(time));
  const now = times.length > 0 ? Math.max(...times) : Date.now();

  // uPlot makes a bar as wide as the least gap in the data, so every step is listed.
  const windows = windowsOf(shown);
  const to = startOf(now, step) + 2 * step;
  const from = Math.min(to - 20 * step, windows[0]?.start ?? to);
  const byStart = new Map(windows.map((window) => [window.start, window]));
  const starts = Array.from({ length: (to - from) / step }, (_, index) => from + index * step);
  const middles = starts.map((start) => start + step / 2);
  const series = (valueOf: (window: (typeof windows)[number]) => number | undefined) =>
    starts.map((start) => byStart.get(start)).map((window) => (window && valueOf(window)) ?? null);

  drawCounts({
    from,
    to,
    watermark,
    data: [
      middles,
      series(({ events, late }) => (late > 0 ? events + late : undefined)),
      series(({ events, isOpen }) => (isOpen ? undefined : events)),
      series(({ events, isOpen }) => (isOpen ? events : undefined)),
    ],
  });
  drawLatency({ from, to, data: [middles, series(({ p95 }) => p95), series(({ median }) => median)] });

  const delays = (areLate: boolean) =>
    arrivals.map(({ delay, isLate }) => (isLate === areLate ? delay : null));
  const oldest = Math.max(now - 15 * step, Math.min(now - 2.25 * MINUTE, arrivals[0]?.ts ?? now));
  const margin = Math.round((now - oldest) / 30); // A fraction would put uPlot's ticks just short of their minutes.
  drawArrivals({
    from: oldest - margin,
    to: now + margin,
    watermark,
    data: [arrivals.map(({ ts }) => ts), delays(false), delays(true)],
  });
}
