import { WebSocketServer } from 'ws';

/**
 * Serves orders at `/orders?after=OFFSET`: first those that the client has missed, then each new one.
 * The array stands in for your database or message log.
 */
export function serveOrders(httpServer) {
  const log = [];
  const sockets = new WebSocketServer({ noServer: true });

  httpServer.on('upgrade', (request, connection, head) => {
    const [path, query] = request.url.split('?');
    if (path !== '/orders') return;
    const after = Number(new URLSearchParams(query).get('after'));
    sockets.handleUpgrade(request, connection, head, (socket) => {
      socket.on('error', console.error);
      if (Number.isNaN(after)) return socket.close(1008, 'after must be the offset of an order');
      for (const entry of log) if (entry.offset > after) socket.send(JSON.stringify(entry));
    });
  });

  return {
    clients: sockets.clients,
    publish(order) {
      // Offsets start from the clock, so that they go on rising when this server is restarted.
      const entry = { value: order, offset: Math.max(Date.now(), (log.at(-1)?.offset ?? 0) + 1) };
      log.push(entry);
      for (const socket of sockets.clients) socket.send(JSON.stringify(entry));
    },
  };
}
