import type { Sample } from '../../../job/explain/sample.js';
import { html, messageOf } from './dom.js';
import type { Answer, Feed } from './feed.js';
import { idOf } from './graph.js';

/** The form that asks an operator about a key, and its answer. */
export class LookUp {
  readonly element: HTMLElement;
  readonly #operator = html('select');
  readonly #key = html('input', {
    placeholder: 'ada, 42 or ["eu", 7]',
    autocomplete: 'off',
    autocapitalize: 'off',
    spellcheck: 'false',
  });
  readonly #answer = html('div', { class: 'answer', role: 'status' });
  readonly #feed: Feed;
  readonly #onAnswer: (id: string, heldBy: string | undefined) => void;
  #questions = 0;

  constructor(feed: Feed, onAnswer: (id: string, heldBy: string | undefined) => void) {
    this.#feed = feed;
    this.#onAnswer = onAnswer;
    const form = html(
      'form',
      { 'aria-label': 'Look up a key' },
      html('label', {}, html('span', {}, 'Operator'), this.#operator),
      html('label', {}, html('span', {}, 'Key'), this.#key),
      html('button', { class: 'primary' }, 'Explain'),
    );
    form.addEventListener('submit', (event) => {
      event.preventDefault();
      void this.ask(this.#operator.value);
    });
    this.#answer.append(
      html('p', { class: 'hint' }, 'What does a key wait for? Without a key, the watermark is explained.'),
    );
    this.element = html('div', { class: 'look-up' }, form, this.#answer);
  }

  offer({ nodes }: Sample): void {
    const { options, value } = this.#operator;
    const ids = [...new Set(nodes.flatMap((node) => idOf(node) ?? []))].sort();
    if (ids.length === options.length && ids.every((id, at) => options[at]?.value === id)) return;
    this.#operator.replaceChildren(...ids.map((id) => html('option', { value: id }, id)));
    const likeliest =
      nodes.find(({ type }) => /^window|Window$/.test(type)) ??
      nodes.find(({ id, type }) => id && type !== 'source');
    this.#operator.value = ids.includes(value) ? value : (likeliest?.id ?? ids[0] ?? '');
  }

  async ask(id: string): Promise<void> {
    if (id === '') return;
    this.#operator.value = id;
    const question = ++this.#questions;
    const answer = await this.#feed.lookUp(id, this.#key.value).catch(messageOf);
    if (question !== this.#questions) return;
    const isError = typeof answer === 'string';
    this.#answer.replaceChildren(...(isError ? [html('p', { class: 'error' }, answer)] : render(answer)));
    this.element.scrollIntoView({ block: 'nearest' });
    this.#onAnswer(id, isError ? undefined : answer.heldBy);
  }
}

function render({ sentence, value, waits, isPartial, inputs }: Answer): HTMLElement[] {
  // The sentence has the first of each.
  const list = (title: string, items: string[]): HTMLElement[] =>
    items.length > 1
      ? [
          html(
            'details',
            {},
            html('summary', {}, title),
            html('ul', {}, ...items.map((text) => html('li', {}, text))),
          ),
        ]
      : [];
  return [
    ...sentence.split('\n').map((line) => html('p', {}, line)),
    ...(value === undefined ? [] : [html('p', {}, 'Its value is ', html('code', {}, value))]),
    ...list(`${isPartial ? 'The first' : 'All'} ${waits.length} waits`, waits),
    ...list(`All ${inputs.length} inputs`, inputs),
    html('p', { class: 'hint' }, `As of ${new Date().toLocaleTimeString()}`),
  ];
}
