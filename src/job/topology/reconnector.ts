import type { Scope } from '../../core/runtime/channel.js';
import type { Connector, Reconnections } from '../../core/runtime/job-link.js';
import type { Origin } from '../../core/runtime/lineage.js';
import type { Loss, RestartGroup } from './restart-group.js';

/** Tells the restart group of the pipelines that are cut off. Those may subscribe before there is one. */
export class Reconnector implements Reconnections {
  /** It comes with the first replayable source. */
  group: RestartGroup | undefined;

  /** For one subscription to an RxJS operator, which may connect again and again until `output` closes. */
  connector(origins: readonly Origin[], output: Scope): Connector {
    let loss: Loss | undefined;
    output.add(() => loss?.forget());

    return (input, connect) => {
      const before = loss;
      input.add(() => {
        if (!output.closed) loss = this.group?.lose(origins, loss);
      });
      if (before) before.rejoin(connect);
      else connect();
    };
  }

  linger(origins: readonly Origin[]): () => void {
    return this.group?.linger(origins) ?? (() => {});
  }
}
