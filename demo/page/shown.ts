import type { Figures, Scale } from '../pipelines.js';

/** What is drawn at one moment. */
export interface Shown extends Omit<Figures, 'watermark'>, Scale {
  events: number;
  watermark: number | undefined;
}

/** `last` is the number of a file's last event, after which the watermark is beyond every time. */
export function toShown(figures: Figures, { step, span }: Scale, last?: number): Shown {
  const events = figures.arrivals[0]?.value.number ?? 0;
  const watermark = events === last ? Infinity : figures.watermark[0]?.value;
  return { ...figures, step, span, events, watermark };
}

/** Each window of the span that has a result or late events, in order. */
export function windowsOf({ counts, missed, latency, step, span, watermark = -Infinity }: Shown) {
  const counted = new Map(counts.map((row) => [row.window.start, row]));
  const late = new Map(missed.map(({ key, value }) => [key, value]));
  const quantiles = new Map(latency.map(({ window, value }) => [window.start, value]));
  return [...new Set([...counted.keys(), ...late.keys()])]
    .filter((start) => !span || start + step + span > watermark + 1)
    .sort((a, b) => a - b)
    .map((start) => ({
      start,
      events: counted.get(start)?.value ?? 0,
      late: late.get(start) ?? 0,
      median: quantiles.get(start)?.[0],
      p95: quantiles.get(start)?.[1],
      isOpen: counted.get(start)?.timing === 'early',
    }));
}
