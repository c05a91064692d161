// The driver gives connections, the protocol's requests and the group's membership. Its `Producer` is not used: that
// commits offsets only for the messages of its own streams, and sends again an end of a transaction whose answer is lost.
import type * as kafka from '@platformatic/kafka';
import { show, TidemarkError } from '../../../common/errors.js';
import { loadDriver } from '../../driver.js';

export type Driver = typeof kafka;
export type Connection = kafka.Connection;

const DRIVER = '@platformatic/kafka';

export async function loadKafka(): Promise<Driver> {
  try {
    return await loadDriver('kafkaWorker', DRIVER, () => import('@platformatic/kafka'));
  } catch (cause) {
    if (cause instanceof TidemarkError) throw cause;
    const problem = `its driver does not load on Node ${process.versions.node}: ${show(cause)}.`;
    throw new TidemarkError('MISSING_DRIVER', `kafkaWorker: ${problem} It needs Node 22.22 or later.`, {
      cause,
    });
  }
}

/** Makes a request, and gives its response even if some of its partitions have failed. */
export async function partly<R>(request: Promise<R>): Promise<R> {
  try {
    return await request;
  } catch (error) {
    const { response } = error as { response?: R & { errorCode?: number } };
    if (!response || response.errorCode) throw error;
    return response;
  }
}

/** Closes a pool's connections without waiting for a broker that may never answer. */
export function destroy(pool: kafka.ConnectionPool): void {
  const connections = [...pool];
  pool.close(() => {});
  for (const [, { socket }] of connections) socket?.destroy();
}
