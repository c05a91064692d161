import fc from 'fast-check';
import { afterEach, vi } from 'vitest';

// Properties are repeatable by default. SEED=123 npm test explores other histories.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });

afterEach(() => {
  vi.useRealTimers();
});
