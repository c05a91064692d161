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
    ],
  },
  test: {
    include: ['{src,conformance,test}/**/*.test.{ts,js}'],
    setupFiles: ['test/support/setup.js'],
    restoreMocks: true,
    testTimeout: 120_000,
  },
});
