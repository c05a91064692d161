import { pack, type Thrown, unpack } from './errors.js';

type Methods<T> = Record<keyof T, (...args: never[]) => unknown>;

/** A call without an `id` wants no reply. */
type Call = { method: string; args: unknown[]; id?: number };
type Reply = { id: number; value?: unknown; thrown?: Thrown };

/** Calls the methods of another thread, in order, and serves that thread's calls. */
export class Link<Remote extends Methods<Remote>> {
  /** Why no call is answered any more. */
  ended: { error: unknown } | undefined;
  readonly #port: MessagePort;
  readonly #awaited = new Map<number, Resolvers>();
  #lastId = 0;

  constructor(port: MessagePort, local: object) {
    this.#port = port;
    port.onmessage = ({ data }: MessageEvent<Call | Reply>) =>
      'method' in data ? void this.#serve(local, data) : this.#settle(data);
  }

  tell<Name extends keyof Remote>(method: Name, ...args: Parameters<Remote[Name]>): void {
    this.#port.postMessage({ method, args });
  }

  ask<Name extends keyof Remote>(
    method: Name,
    ...args: Parameters<Remote[Name]>
  ): Promise<Awaited<ReturnType<Remote[Name]>>> {
    return new Promise((resolve, reject) => {
      if (this.ended) throw this.ended.error;
      this.#port.postMessage({ method, args, id: ++this.#lastId });
      this.#awaited.set(this.#lastId, { resolve, reject });
    });
  }

  /** Rejects the calls that are under way, and all later ones. */
  end(error: unknown): void {
    this.ended = { error };
    this.#port.onmessage = null;
    this.#port.close();
    for (const { reject } of this.#awaited.values()) reject(error);
    this.#awaited.clear();
  }

  async #serve(local: object, { method, args, id }: Call): Promise<void> {
    const run = (): unknown => Reflect.apply(Reflect.get(local, method), local, args);
    if (id === undefined) return void run();
    try {
      this.#port.postMessage({ id, value: await run() });
    } catch (error) {
      this.#port.postMessage({ id, thrown: pack(error) });
    }
  }

  #settle({ id, value, thrown }: Reply): void {
    const awaited = this.#awaited.get(id);
    this.#awaited.delete(id);
    if (thrown) awaited?.reject(unpack(thrown));
    else awaited?.resolve(value as never);
  }
}

interface Resolvers {
  resolve: (value: never) => void;
  reject: (error: unknown) => void;
}
