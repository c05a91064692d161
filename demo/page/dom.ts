export function byId<E extends HTMLElement = HTMLElement>(id: string): E {
  return document.getElementById(id) as E;
}

/** Makes an element. Strings become text nodes, so nothing in an event is ever read as HTML. */
export function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** Leaves unchanged text alone, so that a screen reader does not repeat it. */
export function setText(id: string, text: string): void {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** Fills a table's body. The first cell of a row is its heading. */
export function setRows(id: string, rows: (Node | string)[][]): void {
  const toRow = (cells: (Node | string)[]) =>
    element('tr', '', ...cells.map((cell, index) => element(index ? 'td' : 'th', '', cell)));
  const body = element('tbody', '', ...rows.map(toRow));
  // Likewise for rows, and a click or a selection on them survives.
  if (body.innerHTML !== byId(id).innerHTML) byId(id).replaceChildren(...body.children);
}
