// What the three charts have in common: a time axis, the page's colours, and their container's size.
import uPlot from 'uplot';
import { DAY, MINUTE } from '../events.js';
import { byId } from './dom.js';
import { toDate, toMinute, toSecond } from './format.js';

const FONT = getComputedStyle(document.documentElement).fontFamily;

/** Read at each drawing, so that charts follow the colour scheme. */
export const color = (name: string) => (): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export interface Frame {
  from: number;
  to: number;
  data: uPlot.AlignedData;
  watermark?: number;
}

interface ChartOptions {
  series: uPlot.Series[];
  label: (value: number) => string;
  /** The least top of the value axis. */
  top: number;
  /** The gaps that its ticks may have. */
  steps?: number[];
}

/** Returns the way to draw a frame. */
export function timeChart(id: string, { series, label, top, steps }: ChartOptions): (frame: Frame) => void {
  const container = byId(id);
  const size = () => ({ width: container.clientWidth, height: container.clientHeight });
  const line = { stroke: color('line'), width: 1 };
  const axis = { stroke: color('muted'), font: `11px ${FONT}`, ticks: { show: false }, grid: line };
  let frame: Frame = { from: 0, to: 1, data: [[], ...series.map(() => [])] };

  const plot = new uPlot(
    {
      ...size(),
      ms: 1,
      padding: [20, 32, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { range: () => [frame.from, frame.to] },
        y: { range: (_, __, max) => [0, Math.max(top, max * 1.08)] },
      },
      axes: [
        { ...axis, size: 38, space: 72, values: (_, times, __, ___, gap) => toTimeLabels(times, gap) },
        { ...axis, size: 58, space: 32, incrs: steps, values: (_, values) => values.map(label) },
      ],
      series: [{}, ...series],
      hooks: { draw: [(self) => drawWatermark(self, frame.watermark)] },
    },
    frame.data,
    container,
  );
  new ResizeObserver(() => plot.setSize(size())).observe(container);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => plot.redraw());
  return (next) => {
    frame = next;
    plot.setData(frame.data);
  };
}

/** The first time of each day has its date below it. */
function toTimeLabels(times: number[], gap: number): string[] {
  const dates = times.map(toDate);
  if (gap >= DAY) return dates;
  const clocks = times.map(gap < MINUTE ? toSecond : toMinute);
  return clocks.map((clock, i) => (dates[i] === dates[i - 1] ? clock : `${clock}\n${dates[i]}`));
}

function drawWatermark(plot: uPlot, watermark = Infinity): void {
  if (watermark === Infinity) return;
  const { ctx, bbox } = plot;
  const scale = uPlot.pxRatio;
  const x = plot.valToPos(watermark, 'x', true);
  ctx.save();
  ctx.fillStyle = color('watermark')();
  ctx.fillRect(x - scale, bbox.top - 16 * scale, 2 * scale, bbox.height + 16 * scale);
  ctx.font = `600 ${11 * scale}px ${FONT}`;
  ctx.textAlign = 'right';
  ctx.textBaseline = 'top';
  ctx.fillText('watermark', x - 6 * scale, bbox.top - 16 * scale);
  // Shades, behind the data, the time that is still open.
  ctx.globalCompositeOperation = 'destination-over';
  ctx.globalAlpha = 0.1;
  ctx.fillRect(x, bbox.top, bbox.left + bbox.width - x, bbox.height);
  ctx.restore();
}
