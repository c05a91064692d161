// What a release has offered stays for good, so each change to the public API must show in api-report.txt.
// `npx vitest run test/api --update` rewrites the report from the built package.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, it } from 'vitest';

const pathOf = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const entries = Object.entries(JSON.parse(readFileSync(pathOf('package.json'), 'utf8')).exports)
  .map(([entry, target]) => [entry, target.default ?? target])
  .filter(([, target]) => target.endsWith('.js'))
  .map(([entry, target]) => [entry.replace('.', 'tidemark'), pathOf(target.replace(/js$/, 'd.ts'))]);

function report() {
  const program = ts.createProgram(
    entries.map(([, path]) => path),
    { module: ts.ModuleKind.NodeNext, types: [] },
  );
  const checker = program.getTypeChecker();
  const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed });
  const resolve = (symbol) =>
    symbol?.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const statementsOf = (symbol) =>
    (symbol?.declarations ?? [])
      .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
      .filter((node) => node.parent && ts.isSourceFile(node.parent))
      .filter((node) => !program.isSourceFileFromExternalLibrary(node.parent))
      .filter((node) => !program.isSourceFileDefaultLibrary(node.parent));
  const section = (title, symbols) => [
    `// ${title}`,
    ...symbols
      .toSorted((a, b) => a.name.localeCompare(b.name, 'en'))
      .flatMap((symbol) => {
        const statements = statementsOf(resolve(symbol));
        if (statements.length === 0) return `${symbol.name} (re-exported)`;
        return statements.map((node) => printer.printNode(ts.EmitHint.Unspecified, node, node.parent));
      })
      .map((text) => text.replace(/^(export )?(declare )?/, '')),
  ];

  const exported = entries.map(([, path]) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path))),
  );
  const reached = new Set(exported.flat().map(resolve));
  const { size } = reached;
  const visit = (node) => {
    const symbol = ts.isIdentifier(node) ? resolve(checker.getSymbolAtLocation(node)) : undefined;
    if (statementsOf(symbol).length > 0) reached.add(symbol);
    node.forEachChild(visit);
  };
  for (const symbol of reached) statementsOf(symbol).forEach(visit);
  return [
    ...entries.flatMap(([name], index) => section(name, exported[index])),
    ...section('Not exported, but part of the above', [...reached].slice(size)),
  ].join('\n\n');
}

it('offers the API of the committed report', async () => {
  await expect(`${report()}\n`).toMatchFileSnapshot('api-report.txt');
});
