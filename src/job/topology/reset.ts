import type { State } from '../../state/backend.js';
import { recordPositions } from './compatibility.js';
import { idsOf, sourceNamespace } from './namespaces.js';

/** Empties an operator's state. That is a decision to start from here, so it leaves no gap. */
export function resetOperator(state: State, namespace: string): void {
  const sources = idsOf(state, sourceNamespace).map((id) => ({ id }));
  state.remove(namespace);
  recordPositions(state, state.of(namespace), sources);
}
