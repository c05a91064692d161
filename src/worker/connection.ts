import { Observable, type Observer } from 'rxjs';
import { type ErrorCode, errorOf, show, type TidemarkError, VERBOSE } from '../common/errors.js';
import { inThisZone } from '../common/zone.js';
import { lock, lockName } from '../job/leader/locks.js';
import { SeparateElection } from '../job/leader/separate-election.js';
import { TabChannel } from '../job/leader/tab-channel.js';
import { type PageListener, watchPage } from '../job/lifecycle/page.js';
import type { Store, StoredInbox } from '../state/stores/store.js';
import { type Thrown, unpack } from './errors.js';
import { EventSender } from './event-sender.js';
import { Link } from './link.js';
import type { Greeting, JobMethod, PageSide, WorkerSide } from './protocol.js';

export interface ConnectionSettings {
  name: string;
  store: Store;
  version: number;
  worker: Worker;
  sources: ReadonlyMap<string, Observable<unknown>>;
}

/** The open connections of this page, by store and name. */
const open = new Map<string, Connection>();

/** The page's end of a job in a worker, from the worker's start until it is terminated. */
export class Connection implements PageSide {
  readonly #settings: ConnectionSettings;
  readonly #key: string;
  readonly #link: Link<WorkerSide>;
  readonly #sender: EventSender;
  readonly #election: SeparateElection;
  readonly #observers = new Map<number, Observer<unknown>>();
  readonly #life = new AbortController();
  readonly #unwatchPage: () => void;
  /** Whose inbox gets the events at unload. It is a best guess until the worker has named it. */
  #place: string;
  #isShared = false;
  #lastId = 0;
  #closed: Promise<void> | undefined;
  /** What subscribers get as an error at the end, instead of completing. */
  #failure: { error: unknown } | undefined;

  constructor(settings: ConnectionSettings) {
    const { name, store, version, sources } = settings;
    const { port1, port2 } = new MessageChannel();
    this.#settings = settings;
    this.#key = lockName(store, name);
    this.#link = new Link(port1, this);
    this.#election = new SeparateElection(name, store);
    this.#place = this.#election.name;
    this.#sender = new EventSender(this.#link, version, () => store.inbox(this.#place));
    this.#unwatchPage = watchPage(this.#pageListener());

    const problem = 'was started again in this page, as by a hot reload. The newer one has taken over.';
    const earlier = open.get(this.#key)?.close('close', this.#errorOf('JOB_REPLACED', VERBOSE && problem));
    open.set(this.#key, this);
    this.#awaitWorker(port2, Promise.allSettled([earlier]));
    void this.#start();
    for (const id of sources.keys()) this.read(id);
  }

  /** The worker hears of it after all the events that have been pushed so far. */
  call(method: JobMethod, ...args: unknown[]): Promise<unknown> {
    this.#sender.post();
    return this.#link.ask('call', method, args);
  }

  /** Without a view, the status. */
  observe(view?: string): Observable<unknown> {
    return new Observable((subscriber) => {
      if (this.#link.ended) return this.#finish(subscriber);
      const id = ++this.#lastId;
      this.#observers.set(id, {
        next: inThisZone((value) => subscriber.next(value)),
        error: inThisZone((error) => subscriber.error(error)),
        complete: inThisZone(() => subscriber.complete()),
      });
      this.#link.tell('subscribe', id, view);
      return () => {
        this.#observers.delete(id);
        this.#link.tell('unsubscribe', id);
      };
    });
  }

  /** With a reason, subscribers get that as an error instead of completing. */
  close(how: 'close' | 'destroy', reason?: TidemarkError): Promise<void> {
    if (how === 'close' && (this.#closed || this.#link.ended)) return this.#closed ?? Promise.resolve();
    this.#sender.stopReading();
    this.#failure ??= reason && { error: reason };
    const problem = 'is closed. Create a new job of that name to go on from its state.';
    return (this.#closed = this.call(how).finally(() =>
      this.#end(reason ?? this.#errorOf('JOB_CLOSED', VERBOSE && problem)),
    ) as Promise<void>);
  }

  inbox(place: string, name: string, method: keyof StoredInbox, args: unknown[]): unknown {
    this.#place = place;
    return (this.#settings.store.inbox(name)[method] as (...args: unknown[]) => unknown)(...args);
  }

  async elect(): ReturnType<PageSide['elect']> {
    await this.#election.elect();
    if (this.#link.ended) this.leave();
    return { place: this.#election.name, slot: this.#election.presence?.slot };
  }

  leave(): void {
    this.#election.leave();
  }

  read(id: string): void {
    const event$ = this.#settings.sources.get(id);
    if (event$ && !this.#closed) this.#sender.read(id, event$);
  }

  release(...release: Parameters<PageSide['release']>): void {
    this.#sender.release(...release);
  }

  refuse(hasFailed: boolean): void {
    this.#sender.stopReading();
    if (hasFailed) this.#sender.save();
    else this.#sender.inbox.clear();
  }

  next(id: number, value: unknown): void {
    this.#observers.get(id)?.next(value);
  }

  end(id: number, thrown?: Thrown): void {
    const observer = this.#observers.get(id);
    if (thrown) observer?.error(unpack(thrown));
    else if (observer) this.#finish(observer);
  }

  /** The port keeps what is posted until the worker takes it, which may be long after its script has begun. */
  #awaitWorker(port: MessagePort, vacated: Promise<unknown>): void {
    const { worker } = this.#settings;
    const loading = new AbortController();
    const lose = (problem: string | false, detail?: string): void =>
      this.#fail(this.#errorOf('WORKER_LOST', problem, detail));
    const onError = ({ message = 'its script was not found' }: Partial<ErrorEvent>): void =>
      lose(VERBOSE && `has no worker, since that failed before serveJob: ${message}`, message);
    const onMessage = ({ data }: MessageEvent<Partial<Greeting> | undefined>): void => {
      if (!data?.tidemark) return;
      loading.abort();
      void vacated.then(() => worker.postMessage({ tidemark: port }, [port]));
      if (!data.tidemark.lock) return;
      void lock(data.tidemark.lock, { signal: this.#life.signal }).then((release) => {
        release?.();
        lose(VERBOSE && 'has lost its worker. Its events are saved: call workerJob again to go on.');
      });
    };
    worker.addEventListener('error', onError, { signal: loading.signal });
    worker.addEventListener('message', onMessage, { signal: loading.signal });
  }

  async #start(): Promise<void> {
    const { name, store, version, sources } = this.#settings;
    try {
      const { isShared, place } = await this.#link.ask('start', {
        name,
        version,
        location: store.spansTabs ? store.location : undefined,
        sources: [...sources.keys()],
        sender: this.#sender.inbox.unsaved.sender,
        place: this.#place,
      });
      this.#isShared = isShared;
      if (isShared) this.#place = place;
    } catch (error) {
      this.#fail(error);
    }
  }

  /** The worker is told too, but may not live to hear it. */
  #pageListener(): PageListener {
    const { inbox } = this.#sender;
    return {
      hidden: () => {
        this.#sender.post();
        this.#link.tell('page', 'hidden');
      },
      leaving: (how) => {
        inbox.isUnloading = true;
        this.#sender.save();
        // The next page would wait for a cached one's slot, and on a slow device give up and take another.
        if (how === 'cache') this.leave();
        else if (how === 'unload') this.#election.unload();
        this.#alertLeader();
        this.#link.tell('page', 'leaving', how);
      },
      back: () => {
        inbox.isUnloading = false;
        this.#link.tell('page', 'back');
      },
    };
  }

  /** Has the tab that leads a shared job look in the inbox. */
  #alertLeader(): void {
    const channel = new TabChannel(`${this.#key} 0`);
    if (this.#isShared) channel.open();
    channel.post({ type: 'leaving' });
    channel.close();
  }

  #fail(error: unknown): void {
    if (this.#link.ended) return;
    this.#failure = { error };
    this.#end(error);
  }

  /** Later calls reject with `error`. */
  #end(error: unknown): void {
    if (this.#link.ended) return;
    this.#link.end(error);
    this.#life.abort();
    this.#settings.worker.terminate();
    this.#sender.stopReading();
    this.#sender.save();
    this.#alertLeader();
    this.#unwatchPage();
    this.leave();
    if (open.get(this.#key) === this) open.delete(this.#key);
    for (const observer of this.#observers.values()) this.#finish(observer);
  }

  #finish(observer: Observer<unknown>): void {
    if (this.#failure) observer.error(this.#failure.error);
    else observer.complete();
  }

  #errorOf(code: ErrorCode, problem: string | false, ...values: unknown[]): TidemarkError {
    const where = `The job ${show(this.#settings.name)}`;
    return errorOf(code, VERBOSE && `${where} ${problem}`, where, ...values);
  }
}
