/** Whether messages explain themselves. Under the `production` condition, `#verbose` is the file beside this one. */
export const VERBOSE: boolean = true;
