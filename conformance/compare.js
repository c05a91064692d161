// The rules under "Comparing" in scenarios/README.md.

const LISTS = ['outputs', 'late', 'timeouts', 'watermarks'];
const ROWS_SHOWN = 4;

/** Says where the rows that came out first differ from the recording, or gives undefined if they do not. */
export function describeDifference({ expected, order }, actual) {
  const differences = LISTS.filter((list) => list === 'outputs' || list in expected).flatMap((list) => {
    const rule = list === 'watermarks' ? 'exact' : order;
    return compareList(list, canonical(expected[list], rule), canonical(actual[list], rule));
  });
  return differences.length > 0 ? differences.join('\n') : undefined;
}

function compareList(list, expected, actual) {
  const longer = expected.length > actual.length ? expected : actual;
  const at = longer.findIndex((_, index) => expected[index] !== actual[index]);
  if (at < 0) return [];
  const excerpt = (label, rows) =>
    (rows.length > at ? rows.slice(at, at + ROWS_SHOWN) : ['no more rows']).map((row) => `  ${label} ${row}`);
  return [
    `${list} differ from row ${at + 1} on (Flink has ${expected.length} rows, Tidemark ${actual.length}):`,
    ...excerpt('Flink   ', expected),
    ...excerpt('Tidemark', actual),
  ];
}

/** The rows as text, sorted wherever their order is not significant. */
function canonical(rows, order) {
  if (order === 'exact') return rows.map(toText);
  const runs = [];
  for (const row of rows) {
    const first = runs.at(-1)?.[0];
    const continuesRun = first?.step === row.step && (order !== 'timestamp' || first.ts === row.ts);
    if (continuesRun) runs.at(-1).push(row);
    else runs.push([row]);
  }
  const label = (row) => toText(order === 'step' ? row : [row.key, row.window]);
  // The sort is stable, which keeps rows with the same label in order.
  const byLabel = (x, y) => Number(label(x) > label(y)) - Number(label(x) < label(y));
  return runs.flatMap((run) => run.sort(byLabel)).map(toText);
}

/** JSON with sorted properties, and with the ends of time spelt as in the recordings. */
function toText(row) {
  return JSON.stringify(row, (_, value) => {
    if (value === Infinity) return 'max';
    if (value === -Infinity) return 'min';
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([x], [y]) => (x < y ? -1 : 1)));
  });
}
