export interface Member {
  readonly id: string;
  /** The partitions that it has, as of that generation of the group. */
  readonly owned: readonly number[];
  readonly generation: number;
}

/**
 * One round of a cooperative rebalance. Shares end up within one of each other, and as few partitions move as can.
 * One that must move goes to nobody yet: its member gives it up and joins again, and the next round places it.
 * The driver's assigner would leave a fourth member with none of six partitions.
 */
export function assign(members: readonly Member[], partitions: number): Map<string, number[]> {
  const free = new Set(Array.from({ length: partitions }, (_, partition) => partition));
  // Of two that claim a partition, the one of the later generation has it.
  const claims = members
    .toSorted((a, b) => b.generation - a.generation)
    .map(({ id, owned }) => ({ id, owned: owned.filter((partition) => free.delete(partition)) }))
    .sort((a, b) => b.owned.length - a.owned.length);
  const unplaced = [...free];
  return new Map(
    claims.map(({ id, owned }, rank) => {
      const share = Math.ceil((partitions - rank) / members.length);
      const kept = owned.slice(0, share);
      return [id, [...kept, ...unplaced.splice(0, share - kept.length)]];
    }),
  );
}
