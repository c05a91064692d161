// Takes a file, asks what its fields mean, and shows how the reading goes.
import { type Fields, linesOf, type Row, toRow, toTime } from '../inputs/ndjson.js';
import type { Progress } from '../inputs/upload.js';
import { byId, setText, toFigure } from './dom.js';

const SAMPLE_LINES = 200;

export function connectFileControls(read: (file: File, fields: Fields) => Promise<void>): void {
  const picker = byId<HTMLInputElement>('picker');
  const form = byId<HTMLFormElement>('fields');

  async function offer(given: File | undefined): Promise<void> {
    if (!given) return;
    const complain = (error: unknown) => setText('refusal', `${given.name}: ${(error as Error).message}`);
    setText('refusal', '');
    try {
      const file = await unpack(given);
      suggestFields(await sample(file));
      setText('fields-title', file.name);
      form.onsubmit = ({ submitter }) => {
        const fields = Object.fromEntries(new FormData(form)) as unknown as Fields;
        if (submitter?.id !== 'cancel') read(file, fields).catch(complain);
      };
      byId<HTMLDialogElement>('chooser').showModal();
    } catch (error) {
      complain(error);
    }
  }

  byId('pick').addEventListener('click', () => picker.click());
  picker.addEventListener('change', () => {
    void offer(picker.files?.[0]);
    picker.value = '';
  });
  addEventListener('dragover', (event) => event.preventDefault());
  addEventListener('drop', (event) => {
    event.preventDefault();
    void offer(event.dataTransfer?.files[0]);
  });
}

export function drawProgress(progress: Progress | undefined): void {
  const { name, done = 0, skipped = 0, firstProblem = '' } = progress ?? {};
  const state = done < 1 ? `${Math.floor(100 * done)}%` : 'finished';
  const tally = skipped > 0 ? `Skipped ${toFigure(skipped)} ${skipped > 1 ? 'lines' : 'line'}. ` : '';
  Object.assign(byId('progress'), { value: done, hidden: !progress });
  setText('reading', progress ? `${name}: ${state}` : '');
  setText('skipped', tally + firstProblem);
}

async function unpack(file: File): Promise<File> {
  if (!file.name.endsWith('.gz')) return file;
  const unpacked = new Response(file.stream().pipeThrough(new DecompressionStream('gzip')));
  const blob = await unpacked.blob().catch(() => Promise.reject(new Error('It cannot be unpacked as gzip.')));
  return new File([blob], file.name);
}

/** The objects among the first lines. Throws if there are none. */
async function sample(file: File): Promise<Row[]> {
  const rows: Row[] = [];
  let problem: string | undefined;
  let number = 0;
  let tried = 0;
  for await (const line of linesOf(file.slice(0, 1_000_000))) {
    number++;
    if (!line.trim()) continue;
    try {
      rows.push(toRow(line));
    } catch (error) {
      problem ??= `Line ${number} ${(error as Error).message}`;
    }
    if (++tried === SAMPLE_LINES) break;
  }
  if (rows.length > 0) return rows;
  throw new Error(`It must be UTF-8 with one JSON object a line. ${problem ?? 'It is empty.'}`);
}

function suggestFields(rows: Row[]): void {
  const examples = new Map(rows.toReversed().flatMap((row) => Object.entries(row)));
  const names = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const named = (pattern: RegExp) => names.find((name) => pattern.test(name));
  const fill = (id: keyof Fields, chosen: string | undefined, ...more: HTMLOptionElement[]) =>
    byId(`field-${id}`).replaceChildren(
      ...more,
      ...names.map((name) => new Option(name, name, false, name === chosen)),
    );

  const isRecent = (name: string) => toTime(examples.get(name), 'milliseconds') > 1e8;
  const time = named(/^(ts|@?timestamp|time|date)$/i) ?? names.find(isRecent);
  fill('time', time);
  fill('key', named(/visitor|user|session|device|client|key/i) ?? names.find((name) => name !== time));
  fill('page', named(/page|path|url/i), new Option('none', ''));
  fill('latency', named(/latency|duration|elapsed/i), new Option('none', ''));
  // As milliseconds, anything smaller is before 1974.
  byId<HTMLSelectElement>('field-unit').value =
    Number(examples.get(time ?? '')) < 1e11 ? 'seconds' : 'milliseconds';
}
