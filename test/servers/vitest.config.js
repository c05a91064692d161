// The tests that need a real server. They are named *.spec.js, so that `npm test` passes them by.
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import project from '../../vitest.config.js';

export default defineConfig({
  root: fileURLToPath(new URL('../..', import.meta.url)),
  resolve: project.resolve,
  test: {
    include: ['test/servers/**/*.spec.js'],
    setupFiles: project.test.setupFiles,
    restoreMocks: true,
    testTimeout: 600_000,
    hookTimeout: 600_000,
    expect: project.test.expect,
  },
});
