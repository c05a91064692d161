const LAST_DATE = 8.64e15;
const FOUR_CENTURIES = 146_097 * 86_400_000;

/** In UTC, of `2026-03-01 10:00:00.123456+00`. The year may be longer or followed by BC, and the time may be missing. */
export function parseTime(text: string): Date {
  if (text.endsWith('infinity')) return new Date(text === 'infinity' ? LAST_DATE : -LAST_DATE);
  const dash = text.indexOf('-');
  const part = (from: number, length = 2): number => digitsAt(text, dash + from, length);
  const year = text.endsWith('BC') ? 1 - part(-dash, dash) : part(-dash, dash);
  const millis = text[dash + 15] === '.' ? part(16, 3) : 0;
  // Date.UTC takes the year 50 for 1950, and the calendar repeats every 400 years.
  const shift = year >= 0 && year < 100 ? 1 : 0;
  const time = Date.UTC(year + 400 * shift, part(1) - 1, part(4), part(7), part(10), part(13), millis);
  return new Date(time - shift * FOUR_CENTURIES);
}

/** The number in `length` characters, of which all from the first that is no digit count as zeros. */
function digitsAt(text: string, from: number, length: number): number {
  let number = 0;
  let isOver = false;
  for (let at = from; at < from + length; at++) {
    const digit = text.charCodeAt(at) - 48;
    isOver ||= !(digit >= 0 && digit <= 9);
    number = 10 * number + (isOver ? 0 : digit);
  }
  return number;
}
