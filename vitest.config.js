import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path) => fileURLToPath(new URL(`src/${path}`, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^tidemark$/, replacement: source('index.ts') },
      { find: 'tidemark/testing', replacement: source('testing/index.ts') },
      { find: /^tidemark\/(\w+)$/, replacement: source('$1.ts') },
      { find: '#default-store', replacement: source('state/stores/default.node.ts') },
      { find: '#deferred', replacement: source('job/load-deferred.node.ts') },
      { find: '#inspector-server', replacement: source('tools/inspector/server.ts') },
      { find: '#verbose', replacement: source('common/verbose.ts') },
    ],
  },
  test: {
    projects: [
      {
        extends: true,
        test: { name: 'heap', include: ['{src,conformance,test,demo}/**/*.test.{ts,js}'] },
      },
      {
        extends: true,
        test: {
          name: 'strict',
          include: [
            'conformance/conformance.test.js',
            'src/{core/{operators,process},window,join,trailing,pattern,table}/**/*.test.ts',
            'test/**/*-model.test.js',
          ],
          setupFiles: ['test/support/strict-setup.js'],
          typecheck: { include: [] },
        },
      },
    ],
    setupFiles: ['test/support/setup.js'],
    restoreMocks: true,
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 120_000 } },
  },
});
