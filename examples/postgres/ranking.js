import { groupRows, joinRows, sum, tableOf, toDeltas, topRows } from 'tidemark';
import { postgresChanges } from 'tidemark/postgres';

/** The ten players with the most points, as `{ name, points }`. */
export function ranking(job, connection) {
  const db$ = job.replayable(
    'db',
    postgresChanges({ connection, tables: ['players', 'scores'], slot: 'ranking' }),
  );
  const players$ = db$.pipe(tableOf('players', { id: 'players' }));

  return db$.pipe(
    tableOf('scores', { id: 'scores' }),
    groupRows(
      (score) => score.player,
      sum((score) => score.points),
      { id: 'points' },
    ),
    joinRows(
      players$,
      { left: (_, player) => player, right: (player) => player.id },
      (points, { name }) => ({ name, points }),
      { id: 'named' },
    ),
    topRows(10, (a, b) => b.points - a.points, { id: 'top' }),
    toDeltas({ id: 'deltas' }),
  );
}
