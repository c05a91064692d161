import type { MonoTypeOperatorFunction } from 'rxjs';
import { type Duration, toMillis } from '../../common/duration.js';
import type { Key } from '../../common/keys.js';
import { checkCallbacks, checkChoice, checkCount, checkFunction, checkName } from '../../common/options.js';
import type { Context, Engine, StateOptions } from '../../core/runtime/engine.js';
import type { StreamLineage } from '../../core/runtime/job-link.js';
import { checkStateOptions, stateful } from '../../core/rxjs/stateful.js';
import { watchClosedTabs } from '../leader/closed-tabs.js';
import { drain } from '../lifecycle/drain.js';
import { adopt } from './adopt.js';
import { Hides } from './at-unload.js';
import type { Delivery, SendContext } from './delivery.js';
import { Outbox, outboxIn, type OutboxSettings } from './outbox.js';
import { jobOf, type SinkJob } from './sink-job.js';
import { keyIn } from './unsent.js';

export interface DeliverOptions<T> extends StateOptions {
  id: string;
  /**
   * Sends a batch, as `post(url)` does. A promise is awaited, and an Observable subscribed until it completes.
   * It has failed if it throws, rejects, errors, or gives a `Response` that is not ok.
   */
  send: (batch: Delivery<T>[], context: SendContext) => unknown;
  /** Hears of each failure, but not of those that `post` knows may pass. Return `'drop'` to give the batch up. */
  onError?:
    ((error: unknown, batch: Delivery<T>[], attempt: number) => 'drop' | undefined | void) | undefined;
  /** When the page is hidden or left, fires each `earlyTrigger` upstream, and sends at once, before any checkpoint. */
  atUnload?: boolean | undefined;
  /** The most results in a batch. Default: 500. */
  maxBatch?: number | undefined;
  /** The most bytes in a batch, as JSON. A larger result goes alone. Default: no limit. */
  maxBytes?: number | undefined;
  /** How long a batch that is not full waits for more results. Default: 0. */
  linger?: Duration | undefined;
}

/**
 * Passes results on, and also sends them, in order, once a checkpoint has made them final. A batch is retried until
 * it succeeds, over restarts too. A result keeps its id, so a receiver that ignores repeated ids counts it once.
 *
 * @example
 * ```ts
 * result$.pipe(deliver({ id: 'upload', send: post('/results') }));
 * ```
 */
export function deliver<T>(options: DeliverOptions<NoInfer<T>>): MonoTypeOperatorFunction<T> {
  const name = 'deliver';
  checkStateOptions(name, options, ['send', 'onError', 'atUnload', 'maxBatch', 'maxBytes', 'linger']);
  const { id, send, onError, atUnload, maxBatch = 500, maxBytes = Infinity } = options;
  checkName(name, 'id', id);
  checkFunction(name, 'send', send);
  checkCallbacks(name, { onError });
  checkChoice(name, 'atUnload', atUnload, [true, false]);
  checkCount(name, 'maxBatch', maxBatch);
  if (maxBytes !== Infinity) checkCount(name, 'maxBytes', maxBytes);
  const linger = toMillis(name, 'linger', options.linger ?? 0);
  const settings = { send: send.bind(options), onError: onError?.bind(options), maxBatch, maxBytes, linger };

  return stateful<T, T>((input: StreamLineage) => {
    if (input.job) jobOf(input).draining = { drain };
    // Before any engine opens, since none does in a tab that follows.
    if (atUnload && input.job) {
      const hides = new Hides(jobOf(input), id);
      jobOf(input).inbox.sideInputs.set(hides.id, hides);
    }
    return {
      name,
      options,
      open(context) {
        const job = jobOf(input);
        const outbox = openOutbox(job, context, settings);
        if (atUnload) outbox.unsent.numbering.reserve();
        // Only a checkpoint tells what is committed. Right after a restore it has nothing else to write.
        if (atUnload || outbox.unsent.size > 0) job.save();
        return engineFor(outbox, job, context);
      },
    };
  });
}

/** A resubscription finds the outbox that is still sending. */
function openOutbox<T>(job: SinkJob, context: Context<T>, settings: OutboxSettings<T>): Outbox<T> {
  const { namespace } = context.state;
  const outbox = outboxIn<T>(job, namespace) ?? new Outbox(job, context, settings);
  outbox.settings = settings;
  job.task?.committers.set(namespace, outbox);
  const { presence } = job.election;
  if (presence) watchClosedTabs(presence, (name) => adopt(job, name));
  return outbox;
}

function engineFor<T>({ unsent }: Outbox<T>, job: SinkJob, context: Context<T>): Engine<T> {
  const { parents = [] } = context.lineage;
  let isInTurn = false;

  /** The key of the result that an operator upstream is emitting, whatever a `map` makes of it on the way. */
  function emittedKey(): Key | undefined {
    for (const parent of parents) {
      const key = keyIn(job.topology.operators.get(parent)?.out.current);
      if (key !== undefined) return key;
    }
    return undefined;
  }

  return {
    element(value, timestamp) {
      const continuesTurn = isInTurn;
      const wasCrowded = unsent.isCrowded;
      isInTurn = true;
      if (!continuesTurn) job.mailbox.between(() => (isInTurn = false));
      unsent.add(value, continuesTurn, emittedKey());
      // Sources are about to wait for results to be sent, and those for a checkpoint.
      if (unsent.isCrowded && !wasCrowded) job.save();
      context.out.element(value, timestamp);
    },
    isBusy: () => unsent.isCrowded,
    countKeys: () => unsent.size,
  };
}
