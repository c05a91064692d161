// A payment check over HTTP. Any number of these may run behind a load balancer: they share their counts.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Subject } from 'rxjs';
import { count, keyBy, sharedTrailing, sum, withProcessingTime } from 'tidemark';

const LIMITS = { tries: 5, cents: 100_000 };
const MAX_BODY = 1000;

/** A payment that is not counted by then is neither allowed nor refused. It may be sent again, and counts once. */
const PATIENCE = 2000;

/** While the counters are down, no more payments than this wait for them. */
const MAX_WAITING = 10_000;

export function paymentCheck(buckets) {
  const payment$ = new Subject();
  const waiting = new Map();

  payment$
    .pipe(
      // The server's clock, so that no client can move time.
      withProcessingTime(),
      keyBy((payment) => payment.card),
      sharedTrailing(
        buckets,
        {
          tries: { span: '10m', resolution: '10s', of: count() },
          cents: { span: '7d', resolution: '1h', of: sum((payment) => payment.cents) },
        },
        { id: 'payments', identify: (payment) => [payment.id, payment.cents] },
      ),
    )
    .subscribe(({ event, value }) => {
      waiting.get(event)(value);
      waiting.delete(event);
    });

  const metricsOf = (payment) =>
    new Promise((resolve) => {
      if (waiting.size >= MAX_WAITING) return resolve(undefined);
      waiting.set(payment, resolve);
      setTimeout(resolve, PATIENCE).unref();
      payment$.next(payment);
    });

  async function answer(request) {
    if (request.method !== 'POST' || request.url !== '/payments')
      return [404, { error: 'POST to /payments.' }];
    const isShort = Number(request.headers['content-length']) <= MAX_BODY;
    const payment = isShort && (await json(request).catch(() => undefined));
    if (!isPayment(payment)) return [400, { error: 'Send { "id": "p1", "card": "c1", "cents": 2500 }.' }];
    const metrics = await metricsOf(payment);
    if (!metrics) return [503, { error: 'The counters do not answer. Send the payment again.' }];
    return [200, { allowed: metrics.tries <= LIMITS.tries && metrics.cents <= LIMITS.cents, ...metrics }];
  }

  return createServer(async (request, response) => {
    const [status, body] = await answer(request);
    response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(body)}\n`);
  });
}

const isPayment = (body) =>
  typeof body?.id === 'string' &&
  typeof body.card === 'string' &&
  Number.isSafeInteger(body.cents) &&
  body.cents > 0;
