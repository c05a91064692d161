// Builds a page's script for production, with each bundler's defaults. Each gives every chunk, as its `fileName` and
// `code`, and those that the page fetches as it loads, the entry first.
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const root = fileURLToPath(new URL('..', import.meta.url));
const entry = fileURLToPath(new URL('entry.js', import.meta.url));

/** `isEntry` and `imports`, which are the static ones, tell what is fetched. */
function withFetched(chunks) {
  const fetched = new Set(chunks.filter(({ isEntry }) => isEntry));
  for (const { imports } of fetched)
    for (const chunk of chunks) if (imports.includes(chunk.fileName)) fetched.add(chunk);
  return { chunks, fetched: [...fetched] };
}

/** As `vite build`. Its chunks also list their `modules`. */
export async function bundle(code, external = []) {
  const { build } = await import('vite');
  // Vite builds for whatever this says, and sets it for the rest of the process.
  const { env } = process;
  process.env = { ...env, NODE_ENV: 'production' };
  const { output } = await build({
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
  }).finally(() => (process.env = env));
  return withFetched(output);
}

/** As `esbuild --bundle --minify --format=esm --splitting`. */
export async function bundleByEsbuild(code, external = []) {
  const { build } = await import('esbuild');
  const { outputFiles, metafile } = await build({
    stdin: { contents: code, resolveDir: root },
    absWorkingDir: root,
    bundle: true,
    minify: true,
    format: 'esm',
    splitting: true,
    external,
    outdir: 'assets',
    write: false,
    metafile: true,
    // The project's tsconfig would lead 'tidemark' to the sources.
    tsconfigRaw: {},
  });
  return withFetched(
    Object.entries(metafile.outputs).map(([fileName, { entryPoint, imports }]) => ({
      fileName,
      code: outputFiles.find(({ path }) => basename(path) === basename(fileName)).text,
      isEntry: entryPoint === '<stdin>',
      imports: imports.filter(({ kind }) => kind === 'import-statement').map(({ path }) => path),
    })),
  );
}

/** As `webpack --mode production`, with ES modules for output. */
export async function bundleByWebpack(code, external = []) {
  const { default: webpack } = await import('webpack');
  const compiler = webpack({
    mode: 'production',
    context: root,
    entry: `data:text/javascript,${encodeURIComponent(code)}`,
    resolve: { tsconfig: false },
    externals: external,
    experiments: { outputModule: true },
    output: { library: { type: 'module' }, filename: 'assets/[name].js' },
  });
  compiler.hooks.shouldEmit.tap('in memory', () => false);
  const stats = await promisify(compiler.run.bind(compiler))();
  if (stats.hasErrors()) throw new Error(stats.toString('errors-only'));
  const { chunks, assets } = stats.compilation;
  return withFetched(
    [...chunks].flatMap((chunk) =>
      [...chunk.files].map((fileName) => ({
        fileName,
        code: assets[fileName].source().toString(),
        isEntry: chunk.canBeInitial(),
        imports: [],
      })),
    ),
  );
}

export const bundlers = { Vite: bundle, webpack: bundleByWebpack, esbuild: bundleByEsbuild };
