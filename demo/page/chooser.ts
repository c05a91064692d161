// Asks what a file's fields mean.
import { type Fields, type Sample, toTime } from '../inputs/fields.js';
import { show } from '../inputs/rows.js';
import { byId, setText } from './dom.js';
import { TIME_ZONE, toDateAndSecond } from './format.js';

/** Resolves to `undefined` if the user cancels. */
export function chooseFields(
  title: string,
  { examples, times, suggested }: Sample,
): Promise<Fields | undefined> {
  const dialog = byId<HTMLDialogElement>('chooser');
  const form = byId<HTMLFormElement>('fields');
  const chosen = () => Object.fromEntries(new FormData(form)) as unknown as Fields;

  function fill(field: keyof typeof suggested, names: Iterable<string>, ...more: HTMLOptionElement[]): void {
    const toOption = (name: string) =>
      new Option(`${name}: ${show(examples.get(name))}`, name, false, name === suggested[field]);
    byId(`field-${field}`).replaceChildren(...more, ...[...names].map(toOption));
  }
  function preview(): void {
    const { time, zone } = chosen();
    const first = toTime(examples.get(time), zone);
    setText('preview', Number.isNaN(first) ? '' : `That time is ${toDateAndSecond(first)}, in ${TIME_ZONE}.`);
  }

  fill('time', times);
  fill('key', examples.keys());
  fill('page', examples.keys(), new Option('none', ''));
  fill('latency', examples.keys(), new Option('none', ''));
  setText('fields-title', title);
  form.onchange = preview;
  preview();
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === 'read' ? chosen() : undefined);
  });
}
