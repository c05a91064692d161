/**
 * The highest sequence number in this page or process, which an import must not bring back. Erasure shares it, so every
 * job's page has this module, and it holds nothing else.
 */
export const highest = { sequence: 0 };
