// Each tab is a visitor, and stays the same one over a reload. A duplicated tab gets a copy of sessionStorage, so
// the visitor is in there only between one page and the next.
import { recall } from '../storage.js';

interface Visitor {
  name: string;
  /** How many orders it has placed, and how many of them it has paid. */
  placed: number;
  paid: number;
  /** Changes when the page starts over. */
  run: string | null;
}

const KEY = 'tidemark-demo.visitor';

let visitor = JSON.parse(sessionStorage.getItem(KEY) ?? 'null') as Visitor | null;
sessionStorage.removeItem(KEY);
addEventListener('pagehide', () => sessionStorage.setItem(KEY, JSON.stringify(visitor)));
addEventListener('pageshow', () => sessionStorage.removeItem(KEY));

export function thisVisitor(): Visitor {
  const run = recall('clicks');
  if (!visitor || visitor.run !== run)
    visitor = { name: `tab ${Math.random().toString(36).slice(2, 6)}`, placed: 0, paid: 0, run };
  return visitor;
}
