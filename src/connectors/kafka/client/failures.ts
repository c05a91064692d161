import { codeOf, type ErrorCode, TidemarkError } from '../../../common/errors.js';

/** Something between a worker and its brokers, and no fault of the pipeline. A task that meets one starts again. */
export class BrokerError extends TidemarkError {}

interface DriverError extends Error {
  apiId?: string;
  canRetry?: boolean;
  serverErrorMessage?: string | null;
  errors?: unknown[];
}

/** The answers to a producer that another has replaced, or whose transaction the broker has given up. */
const FENCED =
  /^(PRODUCER_FENCED|INVALID_PRODUCER_(EPOCH|ID_MAPPING)|INVALID_TXN_STATE|TRANSACTION_ABORTABLE)$/;

const CURES: [RegExp, string][] = [
  [/AUTHORIZATION_FAILED/, "Give its user the rights that the manual's page on Kafka lists."],
  [/SASL|AUTHENTICATION/, 'Check sasl.'],
  [/TLS|SSL|certificate/i, 'Check tls.'],
  [/INVALID_TRANSACTION_TIMEOUT/, "Lower transactionTimeout to the broker's transaction.max.timeout.ms."],
  [
    /INVALID_SESSION_TIMEOUT/,
    "Keep sessionTimeout within the broker's group.min.session.timeout.ms and its max.",
  ],
  [/INVALID_REPLICATION_FACTOR/, 'Lower replicationFactor to the number of brokers.'],
  [/INCONSISTENT_GROUP_PROTOCOL/, 'Other consumers have a group of that name. Give the worker another.'],
  [/UNKNOWN_TOPIC/, 'Create the topic again.'],
];

/** An error of the driver, and all those within it, the outermost first. */
function chainOf(error: unknown): DriverError[] {
  if (!(error instanceof Error)) return [];
  const { cause, errors = [] } = error as DriverError;
  return [error, ...[cause, errors.at(-1)].flatMap(chainOf)];
}

/** The name that the protocol has for the broker's answer, if there was one. */
export const answerOf = (error: unknown): string | undefined =>
  chainOf(error).findLast(({ apiId }) => apiId)?.apiId;

/** Whether the same request may succeed later. The driver counts a certificate that it refuses as a network's failure. */
export function mayPass(error: unknown): boolean {
  const chain = chainOf(error);
  return (
    chain.some(({ canRetry }) => canRetry) &&
    !chain.some(
      (part) => part.canRetry === false || /CERT|^ERR_(TLS|SSL)|SIGNATURE/.test(String(codeOf(part))),
    )
  );
}

/** What the driver has thrown, in our words. `doing` follows "could not". */
export function brokerError(where: string, doing: string, cause: unknown): TidemarkError {
  if (cause instanceof TidemarkError) return cause;
  const fail = (code: ErrorCode, problem: string): BrokerError =>
    new BrokerError(code, `${where}: could not ${doing}: ${problem}`, { cause });
  if (FENCED.test(answerOf(cause) ?? ''))
    return fail(
      'STALE_WRITER',
      'another worker has taken the task, or the commit outlasted transactionTimeout.',
    );
  const reasons = chainOf(cause)
    .filter(({ errors }) => !errors)
    .map(({ apiId, message, serverErrorMessage }) =>
      (apiId ? `${apiId}: ${serverErrorMessage ?? message}` : message).trim().replace(/\.?$/, '.'),
    );
  const reason = [...new Set(reasons)].join(' ') || `${String(cause)}.`;
  const cure = CURES.find(([pattern]) => pattern.test(reason))?.[1];
  if (!mayPass(cause)) return fail('SOURCE_REFUSED', cure ? `${reason} ${cure}` : reason);
  return fail(
    'SOURCE_UNREACHABLE',
    `${reason} ${cure ?? 'Check brokers, and whether they need tls or sasl.'}`,
  );
}
