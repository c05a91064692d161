// In UTC.
export const dayOf = (time) => new Date(time).toISOString().slice(0, 10);
export const minuteOf = (time) => new Date(time).toISOString().slice(11, 16);
