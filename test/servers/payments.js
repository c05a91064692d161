import { count, sum } from 'tidemark';

export const START = Date.UTC(2026, 0, 1);

export const CARDS = ['a', "b'}{"];

export const METRICS = {
  tries: { span: '1h', resolution: '1m', of: count() },
  spend: { span: '7d', resolution: '1h', of: sum((payment) => payment.amount) },
};

/** Every third payment is sent by all senders, each with its own idea of the time. */
export const paymentsOf = (sender, length) =>
  Array.from({ length }, (_, index) => ({
    id: index % 3 === 0 ? `all ${index}` : `${sender} ${index}`,
    card: CARDS[index % 2],
    amount: index,
    ts: START + Math.floor((index / length) * 300_000) + sender * 40_000,
  }));
