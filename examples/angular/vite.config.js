import { fileURLToPath } from 'node:url';

export default {
  resolve: {
    // An app of your own installs tidemark, and needs neither line.
    alias: { tidemark: fileURLToPath(new URL('../../dist/index.js', import.meta.url)) },
    dedupe: ['rxjs'],
  },
  // zone.js cannot follow a native `await`, so the Angular CLI rewrites those too.
  build: { target: 'es2016' },
};
