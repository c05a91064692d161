// Takes a file, and shows what was in it and how the reading goes.
import { sampleOf } from '../inputs/fields.js';
import { saveLog } from '../inputs/log-store.js';
import { type Log, readLog } from '../inputs/log.js';
import { discard } from '../storage.js';
import { chooseFields } from './chooser.js';
import { byId, setText } from './dom.js';
import { toCount, toDateAndMinute, toFigure } from './format.js';

export function connectFileControls(): void {
  const picker = byId<HTMLInputElement>('picker');
  byId('pick').addEventListener('click', () => picker.click());
  picker.addEventListener('change', () => {
    void take(picker.files?.[0]);
    picker.value = '';
  });
  addEventListener('dragover', (event) => event.preventDefault());
  addEventListener('drop', (event) => {
    event.preventDefault();
    void take(event.dataTransfer?.files[0]);
  });
  byId('remove').addEventListener('click', () => {
    discard('log');
    discard('file');
    location.reload();
  });
}

async function take(file: File | undefined): Promise<void> {
  if (!file) return;
  const onLine = (line: number) => line % 1000 || setText('loading', `${file.name}: line ${toFigure(line)}`);
  setText('refusal', '');
  try {
    const fields = await chooseFields(file.name, await sampleOf(file));
    if (!fields) return;
    const log = await readLog(file, fields, onLine);
    discard('file');
    await saveLog(log);
    location.assign('?input=file');
  } catch (error) {
    setText('loading', '');
    setText('refusal', `${file.name}: ${(error as Error).message.replace(`ndjsonBlob: ${file.name}`, 'It')}`);
  }
}

export function describeLog(log: Log | undefined): void {
  document.body.classList.toggle('no-file', !log);
  if (!log) return setText('phase', 'No file yet');
  const { count, from, to, outOfOrder, skipped, problems, omissions = [] } = log;
  const range = `${toCount(count, 'event')}, from ${toDateAndMinute(from)} to ${toDateAndMinute(to)}.`;
  const sorted = ` The file was sorted by time, since it had ${toCount(outOfOrder, 'event')} out of order.`;
  setText('summary', outOfOrder > 0 ? range + sorted : range);
  const skips = skipped > 0 ? [`Skipped ${toCount(skipped, 'line')}.`, ...problems] : [];
  const omitted = omissions.map(
    ({ field, count: lines, line, value }) =>
      `Left out "${field}" on ${toCount(lines, 'line')} where it is not a number. Line ${line} has ${value}.`,
  );
  setText('skipped', [...skips, ...omitted].join('\n'));
  byId('remove').hidden = false;
}

export function drawProgress({ name, count }: Log, events: number): void {
  Object.assign(byId('progress'), { value: events / count, hidden: events === count });
  setText('reading', `${name}: ${events < count ? `${Math.floor((100 * events) / count)}%` : 'finished'}`);
}
