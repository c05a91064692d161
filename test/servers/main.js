// `npm run server -- NAME` prints `ready URL`, and runs until it is signalled.
import { once } from 'node:events';
import { startServer } from './server.js';

const stopping = new AbortController();
const { signal } = stopping;
const signalled = once(signal, 'abort');
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => stopping.abort());

try {
  const server = await startServer(process.argv[2], { signal });
  console.log(`ready ${server.url}`);
  await Promise.race([signalled, server.ended()]);
  await server.stop();
  throw new Error(`${process.argv[2]} has ended.`);
} catch (error) {
  if (!signal.aborted) {
    console.error(error.message);
    process.exitCode = 1;
  }
}
