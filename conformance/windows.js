import { map, pipe } from 'rxjs';
import {
  coGroupWindow,
  collect,
  continuousTrigger,
  count,
  countEvictor,
  countTrigger,
  countWindow,
  deltaEvictor,
  deltaTrigger,
  eventTimeTrigger,
  globalWindow,
  joinWindow,
  keyBy,
  purging,
  session,
  sliding,
  sum,
  timeEvictor,
  tumbling,
  windowAll,
  windowBy,
} from 'tidemark';
import { choose } from './choose.js';

const distance = (x, y) => Math.abs(x.value - y.value);
const withoutWindow = ({ key, value }) => ({ key, value });

export function windowed(spec, options, setup) {
  if (!spec.then) return window(windowBy, spec, options, setup);
  const { rekey } = spec.then;
  const toEvent = ({ key, window: bounds, value }) => ({
    key: rekey === 'parity' ? ['even', 'odd'][Math.abs(value % 2)] : key,
    ts: bounds === 'global' ? Infinity : bounds[1] - 1,
    value,
  });
  const second = { ...options, id: setup.id('second window') };
  return pipe(
    window(windowBy, spec, { ...options, onLate() {} }, setup),
    map(toEvent),
    rekey === 'all'
      ? window(windowAll, spec.then, second, setup)
      : pipe(
          keyBy((event) => event.key),
          window(windowBy, spec.then, second, setup),
        ),
  );
}

export function coGrouped(spec, right$, options, setup) {
  const { finish } = windowFunction(spec.function);
  const group = (a, b) => [{ a: finish(a), b: finish(b) }];
  return pipe(
    coGroupWindow(right$, assignerFor(spec, setup), group, optionsFor(spec, options)),
    map(withoutWindow),
  );
}

export function joined(spec, right$, options, setup) {
  const pair = (a, b) => [a.id, b.id];
  return pipe(
    joinWindow(right$, assignerFor(spec, setup), pair, optionsFor(spec, options)),
    map(withoutWindow),
  );
}

function window(operator, spec, options, setup) {
  const { aggregator, finish = (value) => value } = windowFunction(spec.function);
  return pipe(
    operator(assignerFor(spec, setup), aggregator, optionsFor(spec, options)),
    map(({ key, window: bounds, value }) => ({
      key,
      window: Number.isFinite(bounds?.end) ? [bounds.start, bounds.end] : 'global',
      value: finish(value),
    })),
  );
}

function windowFunction(name) {
  const ids = (events) => events.map(({ id }) => id);
  return choose('function', name, {
    sum: () => ({ aggregator: sum(({ value }) => value) }),
    count: () => ({ aggregator: count() }),
    ids: () => ({ aggregator: collect(), finish: ids }),
    sortedIds: () => ({ aggregator: collect(), finish: (events) => ids(events).sort((x, y) => x - y) }),
  });
}

function optionsFor(spec, options) {
  return {
    ...options,
    allowedLateness: spec.allowedLateness,
    trigger: spec.trigger && trigger(spec.trigger),
    evictor: spec.evictor && evictor(spec.evictor),
  };
}

function assignerFor({ assigner: { type, size, slide, offset, gap, scale } }, { generalPath }) {
  const assigner = choose('assigner', type, {
    tumbling: () => tumbling(size, { offset }),
    sliding: () => sliding(size, slide, { offset }),
    session: () => session(gap),
    dynamicSession: () => session(({ value }) => (Math.abs(value) + 1) * scale),
    global: () => globalWindow(),
    count: () => countWindow(size, slide),
  });
  // A copy is a custom assigner, which has no engine of its own.
  return generalPath ? { ...assigner } : assigner;
}

function trigger(spec) {
  return choose('trigger', spec.type, {
    eventTime: () => eventTimeTrigger(),
    count: () => countTrigger(spec.count),
    continuous: () => continuousTrigger(spec.interval),
    delta: () => deltaTrigger(spec.threshold, distance),
    purging: () => purging(trigger(spec.of)),
  });
}

function evictor(spec) {
  const when = spec.after ? 'after' : 'before';
  return choose('evictor', spec.type, {
    count: () => countEvictor(spec.count, { when }),
    time: () => timeEvictor(spec.size, { when }),
    delta: () => deltaEvictor(spec.threshold, distance, { when }),
    odd: () => ({ [when]: (elements) => elements.filter(({ value: event }) => event.value % 2 === 0) }),
  });
}
