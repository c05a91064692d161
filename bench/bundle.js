import { fileURLToPath } from 'node:url';
import { build } from 'vite';

const root = fileURLToPath(new URL('..', import.meta.url));
const entry = fileURLToPath(new URL('entry.js', import.meta.url));

/** Builds a page's script as `vite build` does. Gives every chunk, and those that the page fetches as it loads. */
export async function bundle(code, external = []) {
  const { output: chunks } = await build({
    root,
    configFile: false,
    logLevel: 'error',
    plugins: [
      {
        name: 'entry',
        resolveId: (id) => (id === entry ? id : undefined),
        load: (id) => (id === entry ? code : undefined),
      },
    ],
    build: {
      write: false,
      rolldownOptions: { input: entry, external, preserveEntrySignatures: 'allow-extension' },
    },
  });
  const fetched = new Set(chunks.filter(({ isEntry }) => isEntry));
  for (const { imports } of fetched)
    for (const chunk of chunks) if (imports.includes(chunk.fileName)) fetched.add(chunk);
  return { chunks, fetched: [...fetched] };
}
