import { defineConfig } from 'vite';

export default defineConfig({
  plugins: [
    {
      name: 'render-on-server',
      apply: 'serve',
      async transformIndexHtml(html, { server }) {
        const { render } = await server.ssrLoadModule('/render.tsx');
        return html.replace('<!--app-->', render);
      },
    },
  ],
});
