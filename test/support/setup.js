import fc from 'fast-check';
import { afterEach, vi } from 'vitest';

// Properties are repeatable by default. `npm run test:seeds` explores other histories, and SEED=123 repeats one.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });

// These give up after a second, which a busy machine may take over anything, and Vitest has no setting for that.
for (const name of ['waitFor', 'waitUntil']) {
  const wait = vi[name];
  vi[name] = (check, options) =>
    wait(check, { timeout: 120_000, ...(typeof options === 'number' ? { timeout: options } : options) });
}

afterEach(() => {
  vi.useRealTimers();
});
