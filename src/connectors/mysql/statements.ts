// Besides rows, the binary log holds statements as text. This says what one does to the followed tables.
import type { TableName } from '../changes/transaction.js';

/** A comment, a string, a quoted name, a word or a sign. The opening of a comment that MySQL executes is skipped. */
const TOKEN =
  /\/\*M?!\d*|\/\*.*?\*\/|(?:#|--\s)[^\n]*|'[^']*'|(`[^`]*`)+|("[^"]*")+|(?<word>[\w$\u0080-\uffff]+|[.(])/gs;

/** These can change rows and log none: by a change of the definition, or in a session that logs statements. */
const CHANGES_ROWS =
  /^(ALTER|RENAME|DROP|CREATE OR REPLACE) (\w+ ){0,2}TABLES?\b|^(INSERT|UPDATE|DELETE|REPLACE|LOAD|WITH)\b/;

export interface Statement {
  /** Its first few words, in capitals. */
  head: string;
  truncates: TableName[];
  /** Whether it may have changed a table in a way that the log does not spell out. */
  outdates: boolean;
}

/** `schema` is the database that was in use. */
export function readStatement(
  sql: string,
  schema: string,
  tables: TableName[],
  foldsCase: boolean,
): Statement {
  const tokens = tokensOf(sql);
  const head = tokens.slice(0, 6).join(' ').toUpperCase();
  const same = (a: string | undefined, b: string) =>
    foldsCase ? a?.toLowerCase() === b.toLowerCase() : a === b;
  const isNamedAt = (at: number, table: TableName): boolean =>
    same(tokens[at], table.table) &&
    tokens[at + 1] !== '.' &&
    same(tokens[at - 1] === '.' ? tokens[at - 2] : schema, table.schema);

  if (head.startsWith('TRUNCATE ')) {
    const first = head.startsWith('TRUNCATE TABLE ') ? 2 : 1;
    const at = tokens[first + 1] === '.' ? first + 2 : first;
    return { head, truncates: tables.filter((table) => isNamedAt(at, table)), outdates: false };
  }
  const outdates = /^(DROP|CREATE OR REPLACE) (DATABASE|SCHEMA) /.test(head)
    ? tables.some((table) => same(tokens.at(-1), table.schema))
    : CHANGES_ROWS.test(head) && tables.some((table) => tokens.some((_, at) => isNamedAt(at, table)));
  return { head, truncates: [], outdates };
}

function tokensOf(sql: string): string[] {
  const tokens: string[] = [];
  for (const { 0: text, groups } of sql.matchAll(TOKEN)) {
    const mark = text.charAt(0);
    if (groups?.word) tokens.push(text);
    else if (mark === '`' || mark === '"') tokens.push(text.slice(1, -1).replaceAll(mark + mark, mark));
  }
  // MariaDB's SET STATEMENT option = value FOR …
  const isWrapped = tokens.slice(0, 2).join(' ').toUpperCase() === 'SET STATEMENT';
  return isWrapped ? tokens.slice(tokens.findIndex((token) => token.toUpperCase() === 'FOR') + 1) : tokens;
}
