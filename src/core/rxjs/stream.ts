// The RxJS adapter. Only this folder knows how Observables subscribe and lift.
import {
  asyncScheduler,
  Observable,
  type Observer,
  type Operator,
  type OperatorFunction,
  type Subscriber,
  Subscription,
} from 'rxjs';
import type { Clock } from '../../common/clock.js';
import { VERBOSE } from '../../common/errors.js';
import { check, checkFunction } from '../../common/options.js';
import { inThisZone, outsideAngular } from '../../common/zone.js';
import { type Connect, type Scope, type Sink, UNTIMED } from '../runtime/channel.js';
import type { StreamLineage, Subscribe } from '../runtime/job-link.js';
import { Mailbox } from '../runtime/mailbox.js';
import { Bridge, type Crossing } from './bridge.js';

/** Wall time as RxJS sees it, so that marble tests and fake timers drive it. */
export const clock: Clock = {
  now: () => asyncScheduler.now(),
  sleep(delay, wake) {
    const action = outsideAngular(() => asyncScheduler.schedule(wake, delay));
    return () => action.unsubscribe();
  },
};

/**
 * For silence and timeouts. Setting the wall clock does not move it, and on most systems nor does a computer's sleep.
 * Its readings mean nothing to another tab or process, so they are never stored.
 */
export const monotonicClock: Clock = {
  ...clock,
  // The fake clocks of unit tests never run on a production build.
  now: !VERBOSE
    ? () => Math.floor(performance.now())
    : () => {
        const now = clock.now();
        // A marble test replaces only RxJS's time. The second look rules out that the clock has merely ticked.
        if (now !== Date.now() && now === clock.now()) return now;
        // Node's mock timers have no other clock.
        if ('isMock' in Date && setInterval.name !== 'setInterval') return now;
        // Fake timers that leave `performance` alone, as Vitest 2 does, still carry one of their own.
        const { clock: fake } = setInterval as { clock?: { performance?: { now(): number } } };
        return Math.floor((fake?.performance ?? performance).now());
      },
};

/** An Observable of plain values, which Tidemark's operators connect to by the private channel instead. */
export class Stream<T> extends Observable<T> {
  declare readonly lineage: StreamLineage;
  declare readonly connect: Connect<T>;

  constructor(lineage: StreamLineage, connect: Connect<T>) {
    super((subscriber) => {
      const sink = toSink(subscriber);
      attach(this, lineage.job?.protection?.subscriber(sink) ?? sink, mailboxFor(lineage), subscriber);
    });
    this.lineage = lineage;
    this.connect = connect;
  }

  /** RxJS 7 calls this for each of its own operators, which lets time travel around them. */
  override lift<R>(operator?: Operator<T, R>): Observable<R> {
    return bridged(this, new Bridge<T, R>(), (to, from$) => to.add(operator?.call(to, from$)));
  }
}

/** One subscription's way upstream, and how many connections it has open there. */
interface Reading<T> {
  readonly input$: Observable<T>;
  connections: number;
}

/**
 * Carries timestamps, watermarks and the job across a synchronous operator that is built on `new Observable`.
 * RxJS's own operators need no such help.
 *
 * @example
 * ```ts
 * event$.pipe(withWatermark({ timestamp: (e) => e.ts }), keepTime(myOperator), keyBy((e) => e.user));
 * ```
 */
export function keepTime<T, R>(operator: OperatorFunction<T, R>): OperatorFunction<T, R> {
  checkFunction('keepTime', 'operator', operator);
  return (source) => {
    const stream = toStream('keepTime', source);
    const bridge = new Bridge<T, R>();
    const readings = new Set<Reading<T>>();
    let subscribing: Reading<T> | undefined;
    const result = operator(
      new Observable((input) => {
        // The operator does not say for whom it connects: for whoever is subscribing, or else has been cut off.
        const reading = subscribing ?? [...readings].find(({ connections }) => connections === 0);
        if (!reading) return enter(stream, bridge, undefined, input);
        reading.connections++;
        input.add(() => reading.connections--);
        reading.input$.subscribe(input);
      }),
    );
    return bridged(stream, bridge, (output, input$) => {
      const outer = subscribing;
      const reading = (subscribing = { input$, connections: 0 });
      readings.add(reading);
      output.add(() => readings.delete(reading));
      result.subscribe(output);
      subscribing = outer;
    });
  };
}

/** For the mailboxes of live tables outside a job, which read a plain Observable in their own way, to keep its events whole. */
export const readers = new WeakMap<Mailbox, <T>(source: Observable<T>) => Connect<T> | undefined>();

/** A stream as it is, or any other Observable as a stream without time. */
export function toStream<T>(where: string, source: Observable<T>): Stream<T> {
  if (source instanceof Stream) return source as Stream<T>;
  check(typeof source?.subscribe === 'function', where, 'each input', VERBOSE && 'an Observable', source);
  return new Stream({ origins: [], timed: false }, (sink, mailbox, scope) => {
    const connect = readers.get(mailbox)?.(source);
    if (connect) return connect(sink, mailbox, scope);
    const wait = (value: T): void => mailbox.take(() => sink.element(value, UNTIMED));
    listen(scope, (subscriber) => source.subscribe(subscriber), {
      next(value: T) {
        if (!mailbox.enter()) return wait(value);
        sink.element(value, UNTIMED);
        mailbox.leave();
      },
      error: (error: unknown) => mailbox.take(() => sink.error(error)),
      complete: () => mailbox.take(() => sink.end(true)),
    });
  });
}

/** Connects a sink between turns, and disconnects it between turns once `subscription` has closed. */
export function attach<T>(stream: Stream<T>, sink: Sink<T>, mailbox: Mailbox, subscription: Scope): void {
  const scope = new Subscription();
  subscription.add(() => mailbox.between(() => scope.unsubscribe()));
  mailbox.between(() => {
    if (!subscription.closed) stream.connect(sink, mailbox, scope);
  });
}

/** Subscribes in such a way that closing `scope` also stops a source that is still emitting synchronously. */
export function listen<T>(
  scope: Scope,
  subscribe: (subscriber: Subscriber<T>) => void,
  observer: Observer<T>,
): void {
  new Observable<T>((subscriber) => {
    scope.add(() => subscriber.unsubscribe());
    if (!subscriber.closed) subscribe(subscriber);
  }).subscribe(observer);
}

function toSink<T>(subscriber: Subscriber<T>): Sink<T> {
  return {
    element: inThisZone((value) => subscriber.next(value)),
    watermark() {},
    idle() {},
    end: inThisZone(() => subscriber.complete()),
    error: inThisZone((error) => subscriber.error(error)),
    due: () => Infinity,
  };
}

function mailboxFor({ job }: StreamLineage): Mailbox {
  return job?.mailbox ?? new Mailbox(clock);
}

/** Connects what an RxJS operator reads from. */
function enter<T, R>(
  stream: Stream<T>,
  bridge: Bridge<T, R>,
  crossing: Crossing<R> | undefined,
  input: Subscriber<T>,
): void {
  const mailbox = crossing?.mailbox ?? mailboxFor(stream.lineage);
  const sink = bridge.entrance(crossing, mailbox, input);
  const connect = (): void => attach(stream, sink, mailbox, input);
  if (crossing?.connector) crossing.connector(input, connect);
  else connect();
}

/** What an RxJS operator writes to. */
function bridged<T, R>(stream: Stream<T>, bridge: Bridge<T, R>, run: Subscribe<T, R>): Stream<R> {
  const { lineage } = stream;
  return new Stream(lineage, (sink, mailbox, scope) => {
    const crossing: Crossing<R> = { sink, mailbox, scope };
    bridge.cross(crossing, () => {
      const open = (output: Subscriber<R>): void => {
        const input$ = new Observable<T>((input) => enter(stream, bridge, crossing, input));
        const subscribe = lineage.job?.cross(crossing, lineage.origins, run) ?? run;
        subscribe(output, input$);
      };
      listen(scope, open, bridge.exit(crossing, !lineage.job));
    });
  });
}
