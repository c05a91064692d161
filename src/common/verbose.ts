/** Whether messages explain themselves. Outside Node, `#verbose` is one of the two files beside this one. */
export const VERBOSE: boolean = true;
