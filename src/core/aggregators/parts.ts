// Carries the stored accumulators of `combine` over to a `combine` with other parts, which are matched by name.
import { errorOf, show, VERBOSE } from '../../common/errors.js';
import type { Adapt, Migration } from '../runtime/engine.js';
import { type Aggregator, traitsOf } from './aggregator.js';

type AnyAggregator = Aggregator<never, unknown, unknown>;

/** A shape, or for a `combine` the name and layout of each slot of its accumulator. */
type Layout = string | (readonly [name: string, layout: Layout])[];

type Convert = (accumulator: unknown) => unknown;

/** What follows a name in the shape of a `combine`. It lists the shapes, since a name may hold any other word. */
const PART =
  /: (combine\(|(?:custom|count|sum|mean|(?:min|max)(?:By)?|reducing|collect|distinctCount|\w+\([\d.]+\))(?=, |\)))/g;

export const inOrderOfName = <V>(fields: readonly (readonly [string, V])[]): (readonly [string, V])[] =>
  fields.toSorted(([a], [b]) => (a < b ? -1 : 1));

export function adaptParts(
  aggregator: AnyAggregator,
  ...[stored, { kind, formerKind = kind, migrate }]: Parameters<Adapt>
): Migration | undefined {
  if (![kind, formerKind].includes(stored.kind) || !migrate || !stored.shape?.startsWith('combine('))
    return undefined;
  const now = layoutOf(aggregator);
  const then = parse(stored.shape, now);
  const convert = converter(then, aggregator);
  if (!convert) return undefined;

  return (state, upgrade) =>
    migrate(state, (value, part, key) => {
      if (part !== 'accumulator') return upgrade(value, part, key);
      if (!fits(then, value)) {
        const problem = `${show(value)} cannot be matched to the names in ${stored.shape}`;
        throw errorOf(
          'STATE_MISMATCH',
          VERBOSE && `combine: ${problem}. Put back the part that has gone.`,
          'combine',
          value,
        );
      }
      // The job's `migrate` gets the stored slots, and may have put them in their new order itself.
      const slots = [...(value as unknown[])];
      const upgraded = upgrade(value, part, key);
      const isAsStored = (): boolean =>
        slots.every((slot, index) => Object.is(slot, (upgraded as unknown[])[index]));
      const isOld = fits(then, upgraded) && (!fits(now, upgraded) || isAsStored());
      return isOld ? (convert(upgraded) as typeof value) : upgraded;
    });
}

function layoutOf(aggregator: AnyAggregator): Layout {
  const { shape, parts } = traitsOf(aggregator);
  return parts ? inOrderOfName(parts).map(([name, part]) => [name, layoutOf(part)]) : shape;
}

/** A shape does not quote its names, so one that could be read in two ways is read as `known` has it. */
function parse(shape: string, known: Layout): Layout {
  let rest = shape.slice('combine('.length);

  function slots(expected: Layout | undefined): Layout {
    const named = new Map(typeof expected === 'object' ? expected : []);
    const layout: Layout = [];
    for (let separator = ', '; separator === ', ';) {
      const ends = [...rest.matchAll(PART)];
      const end = ends.find(({ index }) => named.has(rest.slice(0, index))) ?? ends[0];
      if (!end) break;
      const name = rest.slice(0, end.index);
      rest = rest.slice(end.index + end[0].length);
      layout.push([name, end[1] === 'combine(' ? slots(named.get(name)) : (end[1] as string)]);
      separator = rest.startsWith(')') ? ')' : ', ';
      rest = rest.slice(separator.length);
    }
    return layout;
  }

  return slots(known);
}

function fits(layout: Layout, accumulator: unknown): boolean {
  if (typeof layout === 'string') return true;
  if (!Array.isArray(accumulator) || accumulator.length !== layout.length) return false;
  return layout.every(([, part], slot) => fits(part, accumulator[slot]));
}

/** There is none if a name has stayed, but stands for another kind of aggregator. */
function converter(stored: Layout, aggregator: AnyAggregator): Convert | undefined {
  const { shape, parts } = traitsOf(aggregator);
  if (typeof stored === 'string' || !parts) return stored === shape ? (same) => same : undefined;
  const fillers: Convert[] = [];
  for (const [name, part] of inOrderOfName(parts)) {
    const slot = stored.findIndex(([other]) => other === name);
    const layout = stored[slot]?.[1];
    const convert = layout === undefined ? () => part.create() : converter(layout, part);
    if (!convert) return undefined;
    fillers.push((all) => convert((all as unknown[])[slot]));
  }
  return (all) => fillers.map((fill) => fill(all));
}
