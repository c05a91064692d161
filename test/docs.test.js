// Every `ts` block of the manual is a module that must compile under strict TypeScript, and then run.
// A `text output` block right after it is what it must print. One marked `ts compile-only` is not run.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { format } from 'node:util';
import ts from 'typescript';
import { afterAll, expect, it, vi } from 'vitest';

const root = fileURLToPath(new URL('..', import.meta.url));
mkdirSync(join(root, '.cache'), { recursive: true });
const folder = mkdtempSync(join(root, '.cache', 'docs-'));
afterAll(() => {
  process.chdir(root);
  rmSync(folder, { recursive: true });
});

const pages = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)];
const BLOCK = /^```ts( compile-only)?\n(.*?)^```\n(?:\s*```text output\n(.*?)^```)?/gms;
const examples = pages
  .filter((page) => page.endsWith('.md'))
  .flatMap((page) => {
    const text = readFileSync(join(root, page), 'utf8').replaceAll('\r\n', '\n');
    return [...text.matchAll(BLOCK)].map(({ 1: compileOnly, 2: code, 3: output, index }) => {
      const line = text.slice(0, index).split('\n').length;
      const file = join(folder, `${basename(page, '.md')}-${line}.ts`);
      writeFileSync(file, code);
      return { title: `${page}:${line}`, file, compileOnly, output };
    });
  });

it('compiles every example', () => {
  const { config } = ts.readConfigFile(join(root, 'tsconfig.json'), (path) => ts.sys.readFile(path));
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
  const program = ts.createProgram({ rootNames: examples.map(({ file }) => file), options });
  const problems = examples
    .map(({ file }) => program.getSourceFile(file))
    .flatMap((file) => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)])
    .map((problem) => ts.formatDiagnostic(problem, ts.createCompilerHost(options)));
  expect(examples).not.toEqual([]);
  expect(problems).toEqual([]);
});

it.each(examples.filter(({ compileOnly }) => !compileOnly))('runs $title', async ({ file, output }) => {
  let printed = '';
  vi.spyOn(console, 'log').mockImplementation((...parts) => (printed += `${format(...parts)}\n`));
  process.chdir(mkdtempSync(join(folder, 'cwd-')));
  await import(file);
  expect(printed).toBe(output ?? '');
});
