import type { Job } from 'tidemark';
import { mountInspector } from 'tidemark/inspector';
import { click$ } from './inputs/clicks.js';
import { playFeed } from './inputs/feed.js';
import { loadLog } from './inputs/log-store.js';
import type { Log } from './inputs/log.js';
import { figuresOf, fromClicks, fromFeed, fromLog, jobOf, type Source } from './jobs.js';
import { drawCharts } from './page/charts.js';
import { connectControls, orderState$ } from './page/controls.js';
import { byId, setText } from './page/dom.js';
import { connectFileControls, describeLog, drawProgress } from './page/file-controls.js';
import { drawLabels } from './page/labels.js';
import { drawPanels } from './page/panels.js';
import { toShown } from './page/shown.js';
import { connectStatus } from './page/status.js';
import { eraseDiscarded, onErased } from './storage.js';

const asked = new URLSearchParams(location.search).get('input');
const input = asked === 'clicks' || asked === 'file' ? asked : 'feed';
const showError = (error: unknown): void => setText('failure', String(error));

connectControls(input);
connectFileControls();
onErased(input, () => location.reload());
eraseDiscarded().catch(showError).then(start).catch(showError);

async function start(): Promise<void> {
  if (input === 'feed') return show((job) => fromFeed(job, playFeed));
  if (input === 'clicks') return show((job) => fromClicks(job, click$));
  const log = await loadLog();
  describeLog(log);
  if (log) show((job) => fromLog(job, log), log);
}

function show(sourceOf: (job: Job) => Source, log?: Log): void {
  const job = jobOf(input);
  const source = sourceOf(job);
  drawLabels(source);
  connectStatus(job);
  figuresOf(job, source, orderState$).subscribe({
    next(figures) {
      const shown = toShown(figures, source, log?.count);
      drawPanels(shown);
      drawCharts(shown);
      if (log) drawProgress(log, shown.events);
    },
    error: showError,
  });
  mountInspector(job, byId('inspector'));
  byId<HTMLFieldSetElement>('shop').disabled = false; // Clicks count from here on.
}
