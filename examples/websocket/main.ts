import { byMinute$, byProduct$, connection$ } from './orders';

const clock = new Intl.DateTimeFormat('en-GB', { timeStyle: 'short' });

function show(id: string, ...content: (Node | string)[]): void {
  document.getElementById(id)?.replaceChildren(...content);
}

function item(label: string, { orders, revenue }: { orders: number; revenue: number }): Node {
  return Object.assign(document.createElement('li'), { textContent: `${label}: ${orders} for $${revenue}` });
}

connection$.subscribe((state) => show('connection', state));

// Pipelines that are subscribed in one tick see the same orders, over one connection.
byProduct$.subscribe((rows) => show('products', ...rows.map((row) => item(row.key, row.value))));
byMinute$.subscribe((rows) =>
  show('minutes', ...rows.map((row) => item(clock.format(row.window.start), row.value))),
);
