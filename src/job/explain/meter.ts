import type { Sink } from '../../core/runtime/channel.js';
import type { Operator } from '../../core/runtime/job-link.js';
import type { Source } from '../source/source.js';
import { namespaceOf, sourceNamespace } from '../topology/namespaces.js';
import type { Topology } from '../topology/topology.js';

/** How many values have gone into a node, and come out of it, since its job was first looked at. */
export interface Traffic {
  received: number;
  emitted: number;
}

/** On the job itself, since the inspector and what a job loads on first use each have a copy of this module. */
type Metered = Topology & { meter?: Map<string, Traffic> };

/** By node. The first call steps in front of this job's own objects, so that no other job pays for the counting. */
export function trafficOf(topology: Metered): ReadonlyMap<string, Traffic> {
  if (topology.meter) return topology.meter;
  const meter = (topology.meter = new Map<string, Traffic>());

  function count(node: string, sink: Sink<never>, figure: keyof Traffic): void {
    const traffic = meter.get(node) ?? { received: 0, emitted: 0 };
    meter.set(node, traffic);
    const element = sink.element.bind(sink);
    sink.element = (value, timestamp) => {
      traffic[figure]++;
      element(value, timestamp);
    };
  }
  const watchSource = ({ id, out }: Source<never>): void => count(sourceNamespace(id), out, 'emitted');
  function watchOperator(operator: Operator): void {
    const node = namespaceOf(operator) ?? '';
    count(node, operator, 'received');
    count(node, operator.out, 'emitted');
  }

  topology.sources.forEach(watchSource);
  topology.operators.forEach(watchOperator);
  const [addSource, addOperator] = [topology.addSource.bind(topology), topology.addOperator.bind(topology)];
  topology.addSource = (source) => (watchSource(source), addSource(source));
  topology.addOperator = (operator, ...rest) => (watchOperator(operator), addOperator(operator, ...rest));
  return meter;
}
