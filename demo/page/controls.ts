import { fromEvent, map, startWith } from 'rxjs';
import { type Setting, setting } from '../inputs/feed.js';
import { EVENTS_A_SECOND } from '../inputs/simulation.js';
import type { Input } from '../jobs.js';
import { discardAll, remember } from '../storage.js';
import { byId, setText } from './dom.js';
import { toFigure } from './format.js';

const LABELS: Record<Setting, (value: number) => string> = {
  rate: (value) =>
    value > 0 ? `${value} events/s, about ${toFigure(value / EVENTS_A_SECOND)}× real time` : 'paused',
  disorder: (value) => (value > 0 ? `delays of up to ${value} s` : 'in order'),
};

export const orderState$ = fromEvent(byId('order-state'), 'change').pipe(
  startWith(null),
  map(() => byId<HTMLSelectElement>('order-state').value),
);

export function connectControls(input: Input): void {
  byId(`${input}-link`).ariaCurrent = 'page';
  for (const part of document.querySelectorAll<HTMLElement>('[data-for]'))
    part.hidden = !part.dataset.for?.includes(input);
  byId('reset').addEventListener('click', () => {
    discardAll();
    location.reload();
  });
  connectSlider('rate');
  connectSlider('disorder');
}

function connectSlider(name: Setting): void {
  const slider = byId<HTMLInputElement>(name);
  const show = (): void => {
    slider.valueAsNumber = setting(name);
    slider.ariaValueText = LABELS[name](setting(name));
    setText(`${name}-value`, slider.ariaValueText);
  };
  slider.addEventListener('input', () => {
    remember(name, slider.value);
    show();
  });
  addEventListener('storage', show);
  show();
}
