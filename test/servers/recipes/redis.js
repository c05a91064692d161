import { findProgram } from '../server.js';

export const redisProgram = (name) => findProgram([name], 'apt-get install redis-server');

export function prepare({ port, settings }) {
  const all = { port, bind: '127.0.0.1', save: '', appendonly: 'yes', ...settings };
  const flags = Object.entries(all).flatMap(([name, value]) => [`--${name}`, `${value}`]);
  return {
    url: `redis://${all.requirepass ? `:${encodeURIComponent(all.requirepass)}@` : ''}127.0.0.1:${port}`,
    command: [redisProgram('redis-server'), ...flags],
    ready: /Ready to accept connections/,
  };
}
