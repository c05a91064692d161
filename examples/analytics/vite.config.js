import { defineConfig } from 'vite';
import { createReceiver } from './receiver.js';

export default defineConfig({
  plugins: [
    {
      name: 'receiver',
      configureServer({ middlewares }) {
        middlewares.use('/results', createReceiver());
      },
    },
  ],
});
