// The stored states of a job besides its own: those of separate tabs, open or closed, and of forks.
import { type ErrorCode, show, TidemarkError } from '../../common/errors.js';
import { randomId } from '../../common/random-id.js';
import { clock } from '../../core/rxjs/stream.js';
import { slotsIn, visitIfFree } from '../leader/closed-tabs.js';
import { callsName, forkName, forksName, slotName, slotsName } from '../leader/names.js';
import { lease } from '../leader/lease.js';
import { hasLocks, lock, lockName, PATIENCE_MILLIS } from '../leader/locks.js';
import type { Outcome, Request } from '../leader/transport.js';
import type { JobParts } from '../lifecycle/parts.js';
import { storeFailure } from '../lifecycle/task.js';
import type { Settings } from '../options.js';

/** How often a tab that has a state is called in vain before it is given up. */
const MOST_SILENCES = 3;

/** Where one state is stored. */
export interface Place {
  readonly name: string;
  /** The job's name, or that of a fork. */
  readonly family: string;
  readonly slot: number;
  /** The version of a fork. */
  readonly version: number | undefined;
}

/** A call is repeated until it is answered. `destroy` is for every tab, and the others for the one that has `to`. */
export interface Call {
  id: string;
  to: string;
  request: Request | { do: 'destroy' };
}

/** Without `outcome` or `error` it only says that the tab is at it. */
interface Reply {
  id: string;
  outcome?: Outcome;
  error?: [ErrorCode, string];
}

export async function placesOf({ name, store }: Settings): Promise<Place[]> {
  const versions = [undefined, ...[...(await store.inbox(forksName(name)).read()).keys()].map(Number)];
  const places = versions.map(async (version) => {
    const family = version === undefined ? name : forkName(name, version);
    const slots = store.spansTabs ? await slotsIn(store.inbox(slotsName(family))) : [0];
    return slots.map((slot) => ({ name: slotName(family, slot), family, slot, version }));
  });
  return (await Promise.all(places)).flat();
}

export async function otherPlaces({ settings, election }: JobParts): Promise<Place[]> {
  const places = await placesOf(settings).catch((error: unknown) => {
    throw storeFailure(settings, 'read', error);
  });
  return places.filter(({ name }) => name !== election.name);
}

/** Holds a place for the length of a visit, unless a tab has it. Resolves to `undefined` if one does. */
export async function visit(
  { store }: Settings,
  { family, slot }: Place,
  work: () => Promise<unknown>,
): Promise<Outcome> {
  let outcome: Outcome;
  const run = async (): Promise<void> => void (outcome = { value: await work() });
  const key = lockName(store, family);
  if (!store.spansTabs) await run();
  else if (hasLocks()) {
    // A tab that opens meanwhile waits for the visit, rather than find the slot taken and start an empty one.
    const release = await lock(key, { signal: AbortSignal.timeout(PATIENCE_MILLIS) });
    await visitIfFree(key, slot, run).finally(release);
  } else {
    // Where there is no localStorage either, every tab writes to the first slot.
    const held = await lease(`${key} ${slot}`).catch(() => ({ release() {} }));
    if (held) await run().finally(() => held.release());
  }
  return outcome;
}

/** Has the tab that is open at a place carry out a request, or else does `work` there. */
export async function reach(
  settings: Settings,
  place: Place,
  request: Call['request'],
  work: () => Promise<unknown>,
): Promise<unknown> {
  const call = { id: randomId(), to: place.name, request };
  for (let silences = 0; silences < MOST_SILENCES;) {
    const visited = await visit(settings, place, work);
    if (visited) return visited.value;
    const reply = await post(settings, call);
    if (reply?.error) throw new TidemarkError(...reply.error);
    // A tab that has stopped is about to leave its place.
    if (reply?.outcome && request.do !== 'destroy') return reply.outcome.value;
    silences = reply ? 0 : silences + 1;
  }
  const problem = `another tab of the job ${show(settings.name)} does not answer, and its state is as it was.`;
  const cure = 'It is frozen, or runs an older release. Close it, and call again.';
  throw new TidemarkError(
    'TIMEOUT',
    `job.${request.do === 'destroy' ? 'destroy' : 'forget'}: ${problem} ${cure}`,
  );
}

/** Has every tab stop, and waits a while for those that share a state, which may still be writing to its inbox. */
export async function stopAll(settings: Settings, places: readonly Place[]): Promise<void> {
  const { store, name, isShared } = settings;
  if (!store.spansTabs) return;
  const call: Call = { id: randomId(), to: name, request: { do: 'destroy' } };
  send(settings, call);
  if (!hasLocks()) return isShared ? new Promise((wake) => clock.sleep(PATIENCE_MILLIS, wake)) : undefined;
  for (const { family } of places.filter(({ slot }) => slot === 0))
    (await lock(`${lockName(store, family)} 0 open`, { signal: AbortSignal.timeout(PATIENCE_MILLIS) }))?.();
}

/** The calls that this page is carrying out. */
const underWay = new Set<string>();

export async function answer(job: JobParts, { id, to, request }: Call): Promise<void> {
  const reply = (message: Omit<Reply, 'id'>): void => send(job.settings, { id, ...message });
  if (request.do !== 'destroy' && (!job.task || job.election.name !== to || job.stopped)) return;
  reply({});
  if (underWay.has(id)) return;
  underWay.add(id);
  try {
    const work = request.do === 'destroy' ? job.close().catch(() => {}) : job.perform(request);
    reply({ outcome: { value: await work } });
  } catch (error) {
    // If this tab has stopped, its place is visited instead.
    if (!job.stopped)
      reply({
        error: [error instanceof TidemarkError ? error.code : 'STORE_FAILED', (error as Error).message],
      });
  } finally {
    underWay.delete(id);
  }
}

function send({ store, name }: Settings, message: Call | Reply): void {
  const channel = new BroadcastChannel(callsName(store, name));
  channel.postMessage(message);
  channel.close();
}

/** Resolves to the last reply that comes in time, if any. */
function post({ store, name }: Settings, call: Call): Promise<Reply | undefined> {
  const channel = new BroadcastChannel(callsName(store, name));
  channel.postMessage(call);
  return new Promise<Reply | undefined>((resolve) => {
    let last: Reply | undefined;
    const cancel = clock.sleep(PATIENCE_MILLIS, () => resolve(last));
    channel.onmessage = ({ data }: MessageEvent<Reply>) => {
      if (data.id !== call.id) return;
      last = data;
      if (!data.outcome && !data.error) return;
      cancel();
      resolve(data);
    };
  }).finally(() => channel.close());
}
