import type { Observable } from 'rxjs';
import { aggregate, count, keyBy, toDeltas } from 'tidemark';
import { serveJob } from 'tidemark/worker';

export const pipelines = ({ votes }: { votes: Observable<{ fruit: string }> }) => ({
  totals: votes.pipe(
    keyBy((vote) => vote.fruit),
    aggregate(count(), { id: 'totals' }),
    toDeltas({ id: 'rows' }),
  ),
});

serveJob(pipelines, { tabs: 'shared' });
