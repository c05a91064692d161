// `job.source` and `job.replayable`.
import type { Observable } from 'rxjs';
import { loadDeferred } from '#deferred';
import { VERBOSE } from '../../common/errors.js';
import { check, checkChoice, checkFunction, checkName, checkOptions } from '../../common/options.js';
import type { Connect, Scope } from '../../core/runtime/channel.js';
import type { JobOrigin } from '../../core/runtime/job-link.js';
import { Stream } from '../../core/rxjs/stream.js';
import type { Runtime } from '../lifecycle/runtime.js';
import type { LiveSourceOptions, SourceOptions } from '../options.js';
import { sourceNamespace } from '../topology/namespaces.js';
import { share } from '../topology/share.js';
import { LiveSource } from './live-source.js';
import type { Replay } from './replay.js';
import type { Source } from './source.js';

export function liveStream<T>(
  job: Runtime,
  id: string,
  event$: Observable<T>,
  options: LiveSourceOptions = {},
): Observable<T> {
  const where = 'job.source';
  checkSourceOptions(where, id, options, ['scope']);
  const expected = VERBOSE && 'an Observable (a file or a function goes to job.replayable)';
  check(typeof event$?.subscribe === 'function', where, 'event$', expected, event$);
  const { scope, onEnd } = options;
  checkChoice(where, 'scope', scope, ['tab', 'job']);
  const { isShared } = job.settings;
  if (isShared) {
    const scopes = VERBOSE && "'tab' for this tab's own events or 'job' for a feed, as tabs are shared";
    check(!!scope, where, 'scope', scopes, scope);
    const ends = VERBOSE && "'keep', since one tab's end is not the job's";
    check(scope === 'job' || onEnd !== 'flush', where, 'onEnd', ends, onEnd);
  }
  const origin: JobOrigin = {
    id,
    replayable: false,
    quietSince: () => -Infinity,
    isCaughtUp: () => true,
    onCaughtUp: () => () => {},
  };
  return sourceStream<T>(job, origin, (out, _, connection) => {
    const source = new LiveSource(id, event$, { onEnd, scope: isShared ? scope : undefined }, out, job);
    if (admit(job, source, connection) && !source.isFeed) source.read();
  });
}

export function replayableStream<T>(
  job: Runtime,
  id: string,
  replay: Replay<T, unknown>,
  options: SourceOptions = {},
): Observable<T> {
  checkSourceOptions('job.replayable', id, options);
  checkFunction('job.replayable', 'replay', replay);
  const { readings } = job.topology;
  const listeners = new Set<() => void>();
  const origin: JobOrigin = {
    id,
    replayable: true,
    quietSince() {
      const reading = readings.get(id);
      return !reading || (reading.isBehind && !reading.closed) ? Infinity : reading.quietSince;
    },
    isCaughtUp: () => !!readings.get(id)?.isCaughtUp,
    onCaughtUp(listener) {
      listeners.add(listener);
      readings.get(id)?.watch();
      return () => listeners.delete(listener);
    },
  };
  return sourceStream<T>(job, origin, (out, mailbox, scope) => {
    const open = ({ ReplayableSource, RestartGroup }: Awaited<ReturnType<typeof loadDeferred>>): void => {
      job.reconnector.group ??= new RestartGroup(job);
      if (!scope.closed) admit(job, new ReplayableSource(id, replay, options, out, job, listeners), scope);
    };
    const module = loadDeferred();
    if (!(module instanceof Promise)) return open(module);
    job.waitFor(
      module.then(
        (loaded) => mailbox.between(() => open(loaded)),
        (error: unknown) => mailbox.take(() => out.error(error)),
      ),
    );
    job.start();
  });
}

function sourceStream<T>(job: Runtime, origin: JobOrigin, connect: Connect<T>): Observable<T> {
  return new Stream<T>(
    { job, origins: [origin], parents: [sourceNamespace(origin.id)], timed: false },
    share(connect),
  );
}

/** Adds a source to the job until `scope` closes. Returns `false` if it is refused. */
function admit<T>(job: Runtime, source: Source<T>, scope: Scope): boolean {
  const leave = job.admit(
    source.label,
    () => job.topology.addSource(source as Source<never>),
    (error) => source.out.error(error),
  );
  if (!leave) return false;
  scope.add(() => source.stopReading());
  scope.add(leave);
  return true;
}

function checkSourceOptions(where: string, id: string, options: SourceOptions, more: string[] = []): void {
  checkName(where, 'id', id);
  checkOptions(where, options, ['onEnd', ...more]);
  checkChoice(where, 'onEnd', options.onEnd, ['keep', 'flush']);
}
