import { codeOf } from '../../common/errors.js';
import type { Operator } from '../../core/runtime/job-link.js';
import type { State } from '../../state/backend.js';
import type { JobParts } from '../lifecycle/parts.js';
import { storedIdentity } from './compatibility.js';
import { checkCompatibility, takeOver } from './migration.js';
import type { Upgrades } from './topology.js';

const isRefusal = (error: unknown): boolean =>
  codeOf(error) === 'STATE_MISMATCH' || codeOf(error) === 'SOURCE_GAP';

export function upgradesOf(job: JobParts, state: State): Upgrades {
  const { settings, status, topology } = job;
  const hasLasted = (): boolean => job.task?.state === state;
  const isOlder = ([namespace]: readonly [string, Operator]): boolean => {
    const { kind, version = 0 } = storedIdentity(state, namespace) ?? {};
    return !!kind && version < settings.version;
  };

  return {
    admit(waiting, areFirst) {
      // A new version starts whole or not at all.
      const isUpgrade = areFirst && waiting.some(isOlder);
      const errors = new Map<Operator, unknown>();
      for (const step of [checkCompatibility, takeOver]) {
        for (const [namespace, operator] of waiting) {
          if (!hasLasted()) return false;
          try {
            step(operator, state, namespace, settings);
          } catch (error) {
            topology.isRefused ||= isUpgrade;
            if (!isRefusal(error)) job.fail(error);
            else {
              errors.set(operator, error);
              status.post(`refused ${namespace}`, error);
            }
          }
        }
        if (errors.size === 0) continue;
        for (const [operator, error] of errors) operator.abort(error);
        if (isUpgrade) for (const [, operator] of waiting) operator.abort([...errors.values()][0]);
        return false;
      }
      return hasLasted();
    },
    readmit(namespace, operator) {
      try {
        checkCompatibility(operator, state, namespace, settings);
        takeOver(operator, state, namespace, settings);
        return true;
      } catch (error) {
        if (!isRefusal(error)) job.fail(error);
        return false;
      }
    },
  };
}
