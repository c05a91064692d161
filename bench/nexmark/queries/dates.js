// In UTC. A slice of `toISOString` would take a quarter of the time of some queries.
const twoDigits = (number) => (number < 10 ? `0${number}` : `${number}`);

export function dayOf(time) {
  const date = new Date(time);
  return `${date.getUTCFullYear()}-${twoDigits(date.getUTCMonth() + 1)}-${twoDigits(date.getUTCDate())}`;
}

export function minuteOf(time) {
  const date = new Date(time);
  return `${twoDigits(date.getUTCHours())}:${twoDigits(date.getUTCMinutes())}`;
}
