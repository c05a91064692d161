/** A bundler sees that this is constant, and leaves out the text that depends on it. */
export const VERBOSE: boolean = false;
