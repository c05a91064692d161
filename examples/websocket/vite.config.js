import { defineConfig } from 'vite';
import { serveOrders } from './feed.js';

const random = (below) => Math.floor(Math.random() * below);

export default defineConfig({
  plugins: [
    {
      name: 'simulated-orders',
      configureServer({ httpServer }) {
        const feed = serveOrders(httpServer);
        const timer = setInterval(() => {
          const product = ['Coffee', 'Tea', 'Cocoa'][random(3)];
          feed.publish({ product, price: 2 + random(5), placedAt: Date.now() - random(3000) });
        }, 250);
        httpServer.on('close', () => clearInterval(timer));
      },
    },
  ],
});
