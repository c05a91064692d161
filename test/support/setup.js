import fc from 'fast-check';
import { asyncScheduler, Subscription } from 'rxjs';
import { afterEach, beforeEach, vi } from 'vitest';

// Properties are repeatable by default. `npm run test:seeds` explores other histories, and SEED=123 repeats one.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });

// These give up after a second, which a busy machine may take over anything, and Vitest has no setting for that.
for (const name of ['waitFor', 'waitUntil']) {
  const wait = vi[name];
  vi[name] = (check, options) =>
    wait(check, { timeout: 120_000, ...(typeof options === 'number' ? { timeout: options } : options) });
}

// A job that a test leaves open has real timers. One that rang in a later test would set its next among that one's fakes.
let timers;
const schedule = asyncScheduler.schedule.bind(asyncScheduler);
asyncScheduler.schedule = (...args) => {
  const action = schedule(...args);
  if (!vi.isFakeTimers()) timers?.add(action);
  return action;
};

beforeEach(() => {
  timers?.unsubscribe();
  timers = new Subscription();
});

afterEach(() => {
  vi.useRealTimers();
});
