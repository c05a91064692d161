// The tests that need RocksDB, and so Node 22.18 or later. Its own are named *.spec.js, so that `npm test` passes them by.
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import project from '../../vitest.config.js';

export default defineConfig({
  root: fileURLToPath(new URL('../..', import.meta.url)),
  resolve: project.resolve,
  test: {
    projects: [
      { extends: true, test: { name: 'store', include: ['test/rocksdb/*.spec.js'] } },
      {
        extends: true,
        test: {
          name: 'operators',
          include: [
            'conformance/conformance.test.js',
            'src/{core/{operators,process},window,join,trailing,pattern,table}/**/*.test.ts',
            'test/*-model.test.js',
          ],
          setupFiles: ['test/rocksdb/setup.js'],
        },
      },
    ],
    setupFiles: project.test.setupFiles,
    restoreMocks: true,
    testTimeout: 180_000,
  },
});
