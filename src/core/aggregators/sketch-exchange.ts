// Sketches as plain JSON. That form is promised like the stored one, since the two ends may run different releases.
import { show, TidemarkError } from '../../common/errors.js';
import { check, checkFunction } from '../../common/options.js';
import { type Aggregator, builtIn, traitsOf } from './aggregator.js';
import { distinctFromJson, distinctToJson } from './approx-distinct.js';
import { histogramFromJson, histogramToJson } from './quantiles.js';

/** A sketch as plain JSON, for `mergeSketches`. */
export interface ExportedSketch {
  /** Its kind and precision, as `'quantiles(0.01)'`. */
  readonly sketch: string;
  readonly data: unknown;
}

interface Form {
  toJson(sketch: never): unknown;
  /** `undefined` unless `data` is a sketch of that precision. */
  fromJson(data: unknown, precision: number): unknown;
}

const FORMS: Record<string, Form> = {
  approxDistinct: { toJson: distinctToJson, fromJson: distinctFromJson },
  quantiles: { toJson: histogramToJson, fromJson: histogramFromJson },
};

/**
 * Gives the sketch of `approxDistinct` or `quantiles` itself in place of its estimate, to be merged elsewhere.
 *
 * @example
 * ```ts
 * windowBy(tumbling('1m'), exportSketch(quantiles((request) => request.latency, [0.95])));
 * ```
 */
export function exportSketch<T>(of: Aggregator<T, unknown, unknown>): Aggregator<T, unknown, ExportedSketch> {
  const { shape, form } = formOf('exportSketch', of);
  const result = (sketch: unknown): ExportedSketch => ({ sketch: shape, data: form.toJson(sketch as never) });
  return builtIn(traitsOf(of), { ...of, result });
}

/**
 * Merges exported sketches, and gives what `of` would give for all their values. The selector of `of` is not used.
 * Its `error` must be that of the sketches.
 *
 * @example
 * ```ts
 * aggregate(mergeSketches((report) => report.latencies, quantiles(Number, [0.5, 0.95])));
 * ```
 */
export function mergeSketches<T, R>(
  selector: (value: T) => ExportedSketch,
  of: Aggregator<never, unknown, R>,
): Aggregator<T, unknown, R> {
  const name = 'mergeSketches';
  checkFunction(name, 'selector', selector);
  const { shape, form, precision } = formOf(name, of);

  function add(all: unknown, value: T): unknown {
    const given = selector(value) as ExportedSketch | undefined;
    const sketch = given?.sketch === shape && form.fromJson(given.data, precision);
    if (sketch) return of.merge?.(all, sketch);
    const problem = `the selector gave ${show(given)}, which is not what exportSketch gives for ${shape}`;
    throw new TidemarkError('INVALID_RESULT', `${name}: ${problem}. Use one kind and error at both ends.`);
  }

  return builtIn<T, unknown, R>(traitsOf(of), { ...of, add });
}

function formOf(where: string, of: object): { shape: string; form: Form; precision: number } {
  const { shape, isSketch } = traitsOf(of);
  const [kind = '', precision] = shape.split(/[()]/);
  const form = isSketch ? FORMS[kind] : undefined;
  check(form !== undefined, where, 'the aggregator', 'made by approxDistinct or quantiles', of);
  return { shape, form, precision: Number(precision) };
}
