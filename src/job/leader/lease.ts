import { randomId } from '../../common/random-id.js';
import { clock } from '../../core/rxjs/stream.js';
import { PATIENCE_MILLIS } from './locks.js';

export interface Lease {
  /** It is not once another tab has found this one silent, or has taken the name at the same moment. */
  isHeld(): boolean;
  release(): void;
}

/**
 * Stands in for a Web Lock, as an entry in localStorage. A tab that crashes leaves its entry behind, so one counts
 * only if its holder answers. Resolves to `undefined` if it does, and rejects where there is no localStorage.
 */
export async function lease(name: string): Promise<Lease | undefined> {
  const holder = localStorage.getItem(name);
  if (holder && (await isAnswered(holder))) return undefined;
  // Another tab may have been waiting for the same silence.
  if (![holder, null].includes(localStorage.getItem(name))) return undefined;

  const id = `tidemark lease ${randomId()}`;
  localStorage.setItem(name, id);
  const channel = new BroadcastChannel(id);
  channel.onmessage = () => channel.postMessage('here');
  const isHeld = (): boolean => localStorage.getItem(name) === id;
  return {
    isHeld,
    release() {
      channel.close();
      if (isHeld()) localStorage.removeItem(name);
    },
  };
}

function isAnswered(holder: string): Promise<boolean> {
  const channel = new BroadcastChannel(holder);
  channel.postMessage('hello');
  return new Promise<boolean>((resolve) => {
    const cancel = clock.sleep(PATIENCE_MILLIS, () => resolve(false));
    channel.onmessage = ({ data }) => {
      if (data !== 'here') return;
      cancel();
      resolve(true);
    };
  }).finally(() => channel.close());
}
