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
            'src/{window,pattern}/*model.test.ts',
            'src/table/*.test.ts',
            'src/job/explain/*.test.ts',
            'src/{join,core/process}/*.test.ts',
            'src/trailing/trailing-job.test.ts',
            'test/table-of-model.test.js',
          ],
          // Left out: the size of the heap backend's deltas, and runs that are far too long for a cache of 8.
          testNamePattern: /^(?!.*(writes only |holds a million events|NASA log))/,
          setupFiles: ['test/rocksdb/setup.js'],
        },
      },
    ],
    setupFiles: project.test.setupFiles,
    restoreMocks: true,
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: project.test.expect,
  },
});
