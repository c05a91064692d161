import { auditTime, combineLatest } from 'rxjs';
import { saveUpload } from './inputs/upload.js';
import { clicksJob, feedJob, fileJob } from './jobs.js';
import { drawCharts } from './page/charts.js';
import { byId, setText } from './page/dom.js';
import { connectFeedControls } from './page/feed-controls.js';
import { connectFileControls, drawProgress } from './page/file-controls.js';
import { drawPanels, drawStatus } from './page/panels.js';

const inputs = { feed: feedJob(), clicks: clicksJob(), file: fileJob() };
const asked = new URLSearchParams(location.search).get('input');
const input = asked === 'clicks' || asked === 'file' ? asked : 'feed';
const { job, views } = inputs[input];
const showError = (error: unknown): void => setText('failure', String(error));

byId(`${input}-link`).ariaCurrent = 'page';
byId(`${input}-controls`).hidden = false;
byId('reset').addEventListener('click', () => void job.reset().catch(showError));
connectFeedControls();
connectFileControls(async (file, fields) => {
  await saveUpload(file, fields);
  await inputs.file.job.reset();
  if (input !== 'file') location.search = 'input=file';
});

job.status$.subscribe(drawStatus);

combineLatest(views)
  .pipe(auditTime(150))
  .subscribe({
    next(figures) {
      drawCharts(figures);
      drawPanels(figures);
    },
    error: showError,
  });

if (input === 'file')
  inputs.file.progress$.subscribe({ next: ([row]) => drawProgress(row?.value.progress), error: showError });
