import { createHash } from 'node:crypto';
import { loadDriver } from '../driver.js';
import { Link, serverUrl } from '../link.js';
import type { RedisOptions } from './options.js';

export class Script {
  readonly text: string;
  readonly hash: string;

  constructor(text: string) {
    this.text = text;
    this.hash = createHash('sha1').update(text).digest('hex');
  }
}

const PATIENCE = 10_000;

interface Connection {
  readonly isCluster: boolean;
  /** `key` chooses the node of a cluster. Strings come back as bytes. */
  readonly send: (key: string, command: (string | Buffer)[]) => Promise<unknown>;
}

/**
 * Begins the Redis keys that belong together. A cluster puts keys on one node if they agree from the first `{` to the
 * next `}`, with something between. The quotes of JSON see to that, and keep any name apart from what follows it.
 */
export const keyPrefix = (kind: string, name: string): string =>
  `tidemark:${kind}:{${JSON.stringify(name)}}:`;

/** A single Redis or a cluster. Calls that are made together are pipelined. */
export class RedisServer {
  readonly location: string;
  readonly #link: Link<Connection>;

  constructor(where: string, options: RedisOptions, otherOptions?: readonly string[]) {
    const address = serverUrl(where, options, ['redis:', 'rediss:'], otherOptions);
    this.location = `redis://${address.hostname}:${address.port || 6379}/${address.pathname.slice(1) || 0}`;
    this.#link = new Link(PATIENCE, (life) => connect(where, address, life));
  }

  isCluster(): Promise<boolean> {
    return this.#link.use(async ({ isCluster }) => isCluster);
  }

  send(name: string, key: string, ...values: string[]): Promise<unknown> {
    return this.#link.use(({ send }) => send(key, [name, key, ...values]));
  }

  run(script: Script, keys: readonly string[], values: readonly (string | Buffer)[]): Promise<unknown> {
    const [key = ''] = keys;
    const rest = [`${keys.length}`, ...keys, ...values];
    return this.#link.use(({ send }) =>
      send(key, ['EVALSHA', script.hash, ...rest]).catch((error: Error) => {
        if (error.message.startsWith('NOSCRIPT')) return send(key, ['EVAL', script.text, ...rest]);
        throw error;
      }),
    );
  }

  release(): void {
    this.#link.release();
  }

  close(): void {
    this.#link.close();
  }
}

async function connect(where: string, url: URL, life: AbortController): Promise<Connection> {
  const { createClient, createCluster, RESP_TYPES } = await loadDriver(where, 'redis', () => import('redis'));
  // The link reconnects and keeps the time, so the driver is to do neither.
  const socket = { reconnectStrategy: false } as const;
  const defaults = {
    socket: url.protocol === 'rediss:' ? { ...socket, tls: true as const } : socket,
    username: decodeURIComponent(url.username) || undefined,
    password: decodeURIComponent(url.password) || undefined,
    maintNotifications: 'disabled',
  } as const;
  const commandOptions = { timeout: 0, typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer } };
  const end = (): void => life.abort();

  life.signal.throwIfAborted();
  const client = createClient({ ...defaults, url: url.href, commandOptions });
  client.on('error', end).unref();
  life.signal.addEventListener('abort', () => client.isOpen && client.destroy());
  await client.connect();
  if (String((await client.hello()).mode) !== 'cluster')
    return { isCluster: false, send: (_, command) => client.sendCommand(command) };

  client.destroy();
  const cluster = createCluster({ rootNodes: [{ url: url.href }], defaults, commandOptions });
  cluster.on('error', end).on('node-error', end);
  cluster.on('node-ready', () => cluster.masters.forEach((node) => node.client?.unref()));
  life.signal.addEventListener('abort', () => cluster.destroy());
  await cluster.connect();
  return { isCluster: true, send: (key, command) => cluster.sendCommand(key, false, command) };
}
