import fc from 'fast-check';
import { afterEach, vi } from 'vitest';

// Properties are repeatable by default. `npm run test:seeds` explores other histories, and SEED=123 repeats one.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });

afterEach(() => {
  vi.useRealTimers();
});
