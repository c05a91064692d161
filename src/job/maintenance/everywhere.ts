// The members of a job that reach beyond its own state. Loaded with the first of them.
import { loadDeferred } from '#deferred';
import { show, TidemarkError } from '../../common/errors.js';
import { invalidKey, isKey, type Key } from '../../common/keys.js';
import { inSlices } from '../../common/slices.js';
import { forksName, slotsName } from '../leader/names.js';
import type { Candidate, Request, Target } from '../leader/transport.js';
import type { JobParts } from '../lifecycle/parts.js';
import { storeFailure, Task } from '../lifecycle/task.js';
import { Erasure } from './erasure.js';
import { otherPlaces, type Place, placesOf, reach, stopAll, visit } from './other-tabs.js';
import { olderLeader, wipe } from './requests.js';
import { replaceState } from './snapshots.js';

type KeyTest = (key: Key, id: string) => boolean;

export async function forget(job: JobParts, what: Key | KeyTest): Promise<void> {
  if (typeof what !== 'function' && !isKey(what)) throw invalidKey('job.forget', what);
  const erase = async (perform: (request: Request) => Promise<unknown>): Promise<void> => {
    const ask = async (request: Request): Promise<unknown> =>
      (await perform(request)) ?? Promise.reject(olderLeader('forget'));
    // A function cannot travel to another tab, so the keys come here.
    const targets =
      typeof what === 'function' ? select((await ask({ do: 'keys' })) as Candidate[], what) : [{ key: what }];
    await ask({ do: 'forget', targets });
  };
  const { settings } = job;
  // Only a job that has been elected knows which place is its own.
  job.start();
  await job.serially(() => {});
  if (job.stopped) throw job.stopped.error;
  const failures: unknown[] = [];
  const attempt = (perform: (request: Request) => Promise<unknown>): Promise<unknown> =>
    erase(perform).catch((error: unknown) => failures.push(error));
  // Closed tabs first, or an open one that is done might yet adopt their unsent results.
  const open: Place[] = [];
  for (const place of await otherPlaces(job)) {
    if (!(await visit(settings, place, () => attempt((request) => performAt(job, place, request)))))
      open.push(place);
  }
  for (const place of open)
    await attempt((request) => reach(settings, place, request, () => performAt(job, place, request)));
  await attempt((request) => job.perform(request));
  if (failures.length > 0) throw failures[0];
}

export async function prune(job: JobParts): Promise<string[]> {
  const dropped = await job.perform({ do: 'prune', keep: [...job.topology.known] });
  if (!dropped) throw olderLeader('prune');
  return dropped as string[];
}

export async function destroy(job: JobParts): Promise<void> {
  const { settings } = job;
  const { store, name } = settings;
  // So that it takes over from one of its name in this page or process.
  job.start();
  await job.close().catch(() => {});
  await job.serially(() => job.inbox.settled());
  job.inbox.clear();
  job.topology.retired.forEach((operator) => (operator.engine = undefined));
  if (job.lastTask) replaceState(job.lastTask.state);
  try {
    const places = await placesOf(settings);
    await stopAll(settings, places);
    for (const place of places)
      await reach(settings, place, { do: 'destroy' }, () => wipe(settings, place.name));
    for (const list of new Set([...places.map(({ family }) => slotsName(family)), forksName(name)]))
      await store.inbox(list).delete([...(await store.inbox(list).read()).keys()]);
  } catch (error) {
    throw storeFailure(settings, 'empty', error);
  }
}

function select(candidates: readonly Candidate[], test: KeyTest): Target[] {
  return candidates.filter(({ id, key, isGuess }) => {
    let verdict: unknown;
    try {
      verdict = test(key, id);
    } catch (error) {
      // The function need not expect what is no key of its job.
      if (!isGuess) throw error;
    }
    if (!(verdict instanceof Promise)) return verdict;
    throw new TidemarkError(
      'INVALID_RESULT',
      `job.forget: the function must answer at once; got a promise for ${show(key)}.`,
    );
  });
}

/** Carries out `keys` or `forget` on a state that no job has open. */
async function performAt(job: JobParts, { name, version }: Place, request: Request): Promise<unknown> {
  const { settings } = job;
  // An older version's fork would have to be migrated, and could then be read by nobody.
  if (version !== undefined && version < settings.version)
    return request.do === 'keys' ? [] : wipe(settings, name).then(() => true);
  const deferred = await loadDeferred();
  const task = new Task(settings, name);
  try {
    const { records, isEmpty } = await task.connect();
    await task.restore();
    const erasure = new Erasure(job, task, deferred);
    if (request.do !== 'forget') return erasure.once(() => erasure.candidates(records));
    const failure = erasure.once(() => erasure.forget(request.targets));
    if (!isEmpty) task.checkpoints.invalidate();
    await (await inSlices(task.checkpoints.cut()))?.commit();
    await erasure.scrub(records, request.targets);
    if (failure) throw failure;
    return true;
  } catch (error) {
    throw storeFailure(settings, 'erase from', error);
  } finally {
    await task.checkpoints.close();
  }
}
