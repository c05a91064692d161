import { startCounter } from './counter.js';

const app = startCounter(JSON.parse(self.name));

self.onmessage = async ({ data: [key, from, to] }) => {
  app.tick(key, from, to);
  postMessage((await app.read()).ticks);
};
