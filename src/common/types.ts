/**
 * `NoInfer` for a type that reaches the output. TypeScript's own stays wrapped around a union of objects, which then
 * cannot be narrowed; this one is gone once `T` is known.
 */
export type Given<T> = [T][T extends unknown ? 0 : never];
