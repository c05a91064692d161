type Units = readonly (readonly [name: string, size: number])[];

const TIME: Units = [
  [' y', 31_557_600_000],
  [' d', 86_400_000],
  [' h', 3_600_000],
  [' min', 60_000],
  [' s', 1000],
  [' ms', 1],
];
const SIZE: Units = [
  [' GB', 1e9],
  [' MB', 1e6],
  [' kB', 1e3],
  [' B', 1],
];

function inUnits(value: number, units: Units): string {
  const [name, size] = units.find(([, least]) => Math.abs(value) >= least) ?? (units.at(-1) as Units[0]);
  return amount(value / size) + name;
}

/** With a decimal only where that is much of it. */
export const amount = (value: number): string =>
  value.toLocaleString('en', { maximumFractionDigits: Math.abs(value) < 10 ? 1 : 0 });

export const duration = (millis: number): string => inUnits(millis, TIME);
export const bytes = (size: number): string => inUnits(size, SIZE);

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${amount(count)} ${count === 1 ? one : many}`;
