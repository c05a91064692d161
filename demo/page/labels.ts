import { type Scale, SLOW } from '../pipelines.js';
import { TIME_ZONE, toPeriod } from './format.js';

/** Fills in the words that say what the figures cover. */
export function drawLabels({ step, span }: Scale): void {
  const words = {
    step: toPeriod(step),
    span: span ? `last ${toPeriod(span)}` : 'whole file',
    all: span ? 'all time' : 'whole file',
    slow: `${SLOW} ms`,
    zone: TIME_ZONE,
  };
  for (const [name, text] of Object.entries(words))
    for (const label of document.querySelectorAll(`[data-label=${name}]`)) label.textContent = text;
}
