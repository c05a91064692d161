import { type Setting, setting } from '../inputs/feed.js';
import { byId, setText } from './dom.js';

const LABELS: Record<Setting, (value: number) => string> = {
  rate: (value) => (value > 0 ? `${value} events/s` : 'paused'),
  disorder: (value) => (value > 0 ? `up to ${value} s` : 'in order'),
};

export function connectFeedControls(): void {
  for (const name of ['rate', 'disorder'] as const) {
    const slider = byId<HTMLInputElement>(name);
    const show = (): void => {
      slider.valueAsNumber = setting(name);
      slider.ariaValueText = LABELS[name](setting(name));
      setText(`${name}-value`, slider.ariaValueText);
    };
    slider.addEventListener('input', () => {
      localStorage.setItem(name, slider.value);
      show();
    });
    addEventListener('storage', show);
    show();
  }
}
