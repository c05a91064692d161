import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/** Serves app.js under a strict policy, in a page whose own styles would ruin the panel if they reached it. */
export async function serve() {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('app.js', import.meta.url))],
    bundle: true,
    write: false,
    // The project's tsconfig would lead 'tidemark' to the sources.
    tsconfigRaw: {},
  });
  const page = `<!doctype html><meta name="viewport" content="width=device-width"><link rel="stylesheet" href="/app.css">
    <link rel="icon" href="/app.css"><h2>Shop</h2><main></main><script src="/app.js"></script>`;
  const files = {
    '/app.js': ['text/javascript', outputFiles[0].text],
    '/app.css': ['text/css', 'body { font: 40px serif; letter-spacing: 9px } button { display: none }'],
  };
  const server = createServer((request, response) => {
    const [type, body] = files[request.url] ?? ['text/html', page];
    const policy = "default-src 'self'; connect-src http://127.0.0.1:*; require-trusted-types-for 'script'";
    response
      .writeHead(200, { 'content-type': `${type}; charset=utf-8`, 'content-security-policy': policy })
      .end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    close: () => server.close().closeAllConnections(),
  };
}
