// `job.source` and `job.replayable`.
import type { Observable } from 'rxjs';
import { check, checkChoice, checkFunction, checkName, checkOptions } from '../../common/options.js';
import type { Sink } from '../../core/runtime/channel.js';
import type { JobOrigin } from '../../core/runtime/job-link.js';
import { Stream } from '../../core/rxjs/stream.js';
import type { Runtime } from '../lifecycle/runtime.js';
import type { LiveSourceOptions, SourceOptions } from '../options.js';
import { sourceNamespace } from '../topology/namespaces.js';
import { LiveSource } from './live-source.js';
import type { Replay } from './replay.js';
import { ReplayableSource } from './replayable-source.js';
import type { Source } from './source.js';

export function liveStream<T>(
  job: Runtime,
  id: string,
  event$: Observable<T>,
  options: LiveSourceOptions = {},
): Observable<T> {
  const where = 'job.source';
  checkSourceOptions(where, id, options, ['scope']);
  const expected = 'an Observable (a file or a function goes to job.replayable)';
  check(typeof event$?.subscribe === 'function', where, 'event$', expected, event$);
  const { scope, onEnd } = options;
  checkChoice(where, 'scope', scope, ['tab', 'job']);
  const { isShared } = job.settings;
  if (isShared) {
    const scopes = "'tab' for this tab's own events or 'job' for a feed, as tabs are shared";
    check(!!scope, where, 'scope', scopes, scope);
    const ends = "'keep', since one tab's end is not the job's";
    check(scope === 'job' || onEnd !== 'flush', where, 'onEnd', ends, onEnd);
  }
  return sourceStream<T, LiveSource<T>>(
    job,
    {
      id,
      replayable: false,
      quietSince: () => -Infinity,
      isCaughtUp: () => true,
      onCaughtUp: () => () => {},
    },
    (out) => new LiveSource(id, event$, { onEnd, scope: isShared ? scope : undefined }, out, job),
    (source) => !source.isFeed && source.read(),
  );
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
  return sourceStream<T, Source<T>>(
    job,
    origin,
    (out) => new ReplayableSource(id, replay, options, out, job, listeners),
  );
}

function sourceStream<T, S extends Source<T>>(
  job: Runtime,
  origin: JobOrigin,
  create: (out: Sink<T>) => S,
  read?: (source: S) => void,
): Observable<T> {
  return new Stream<T>(
    { job, origins: [origin], parents: [sourceNamespace(origin.id)], timed: false },
    job.share((out, _, scope) => {
      const source = create(out);
      const leave = job.admit(
        source.label,
        () => job.topology.addSource(source as Source<never>),
        (error) => out.error(error),
      );
      if (!leave) return;
      scope.add(() => source.stopReading());
      scope.add(leave);
      read?.(source);
    }),
  );
}

function checkSourceOptions(where: string, id: string, options: SourceOptions, more: string[] = []): void {
  checkName(where, 'id', id);
  checkOptions(where, options, ['onEnd', ...more]);
  checkChoice(where, 'onEnd', options.onEnd, ['keep', 'flush']);
}
