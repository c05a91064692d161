import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, ClientConfig } from 'pg';
import { codeOf } from '../../common/errors.js';
import { onAbort } from '../changes/database.js';
import type { LogQueue } from '../changes/log-queue.js';
import type { Decoder } from './decoder.js';
import { connect, loadDrivers, positionAt, quote, rank } from './driver.js';
import { TEXT_FORMAT } from './values.js';

const IN_USE = '55006';
const PARTING_MS = 2000;

/** Reads a replication slot, and lets the server free the log that is no longer needed. */
export class Slot {
  readonly #config: ClientConfig;
  readonly #name: string;
  /** How far the log may be freed. Nothing else is ever acknowledged. */
  #released = 0n;
  #acknowledge: (() => void) | undefined;

  constructor(config: ClientConfig, name: string) {
    this.#config = config;
    this.#name = name;
  }

  release(position: string): void {
    if (rank(position) <= this.#released) return;
    this.#released = rank(position);
    this.#acknowledge?.();
  }

  /** For when the stream has been closed. If this fails, the next start makes up for it. */
  async releaseAtLast(position: string): Promise<void> {
    const session = new AbortController();
    const timer = setTimeout(() => session.abort(), PARTING_MS);
    const advance = (client: Client): Promise<unknown> =>
      client.query('SELECT pg_replication_slot_advance($1, $2)', [this.#name, position]).catch(
        // The server may not have noticed yet that the stream is closed.
        (error) => codeOf(error) === IN_USE && sleep(20).then(() => advance(client)),
      );
    await connect(this.#config, session).then(advance, () => {});
    clearTimeout(timer);
    session.abort();
  }

  async stream(position: string, decoder: Decoder, queue: LogQueue, session: AbortController): Promise<void> {
    const [, { LogicalReplicationService, PgoutputPlugin }] = await loadDrivers();
    const fail = (error: unknown): void => session.abort(error);
    const pgoutput = new PgoutputPlugin({ protoVersion: 1, publicationNames: [quote(this.#name)] });
    const parse = (bytes: Buffer) => pgoutput.parse(bytes);
    // With any other timeout the driver acknowledges all that it has received.
    const service = new LogicalReplicationService(this.#config, {
      acknowledge: { auto: false, timeoutSeconds: 0 },
    });
    // The driver adds a byte, with which the server would skip a commit that starts right there.
    const acknowledge = (wantsHeartbeat = false): void =>
      void service.acknowledge(positionAt(this.#released - 1n), wantsHeartbeat);
    service.on('error', fail).on('heartbeat', (at) => decoder.heartbeat(at));

    const plugin = {
      name: pgoutput.name,
      options: pgoutput.options,
      start: async (client: Client) => {
        const socket = (queue.socket = client.connection.stream);
        // Also while the socket is paused, or the server would give up after wal_sender_timeout.
        const timer = setInterval(acknowledge, 1000, true);
        this.#acknowledge = acknowledge;
        onAbort(session.signal, () => {
          clearInterval(timer);
          this.#acknowledge = undefined;
          socket.destroy();
        });
        await client.query(TEXT_FORMAT);
        await pgoutput.start(client, this.#name, position);
      },
      // What is thrown here would reach the socket's handler, and end the process.
      parse(bytes: Buffer): void {
        try {
          if (!session.signal.aborted) decoder.decode(bytes, parse);
        } catch (error) {
          fail(error);
        }
      },
    };
    service.subscribe(plugin, this.#name).then(() => fail(new Error('the server ended the stream')), fail);
  }
}
