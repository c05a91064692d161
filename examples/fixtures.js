// What the examples' specs share. No example needs it to run.
import { expect, test as base } from 'tidemark/playwright';
import { createServer } from 'vite';

export const test = base.extend({
  /** Starts Vite on a free port, until the test ends. */
  serve: async ({ context }, use, testInfo) => {
    const servers = [];
    await use(async (config) => {
      const vite = await createServer({
        cacheDir: testInfo.outputPath('vite'),
        logLevel: 'warn',
        server: { host: '127.0.0.1', port: 0 },
        ...config,
      });
      servers.push(vite);
      await vite.listen();
      return { url: vite.resolvedUrls.local[0], httpServer: vite.httpServer };
    });
    await context.close();
    for (const vite of servers) await vite.close();
  },

  /** No test may leave an uncaught error in a page. */
  context: async ({ context }, use) => {
    const errors = [];
    context.on('weberror', (event) => errors.push(event.error()));
    await use(context);
    expect(errors).toEqual([]);
  },
});
