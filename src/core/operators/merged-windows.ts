/**
 * For the window of a result, the windows of earlier results that have since been merged into it.
 * The window engine writes this and `toView` reads it, which keeps the results themselves plain.
 */
export const mergedWindows = new WeakMap<object, readonly object[]>();
