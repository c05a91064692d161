import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { WebSocketServer } from 'ws';

const page = readFileSync(new URL('index.html', import.meta.url));

/** Serves the page. Each of its sockets gets the whole table first, and from then on only what changes. */
export async function serve(delta$, port) {
  const server = createServer((_, response) => response.setHeader('content-type', 'text/html').end(page));
  const sockets = new WebSocketServer({ server });
  sockets.on('connection', (socket) => {
    const subscription = delta$.subscribe({
      next: (changes) => socket.send(JSON.stringify(changes.map(({ key, after }) => ({ key, after })))),
      error: () => socket.close(),
    });
    socket.on('close', () => subscription.unsubscribe()).on('error', console.error);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');

  return {
    port: server.address().port,
    async close() {
      for (const socket of sockets.clients) socket.terminate();
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
