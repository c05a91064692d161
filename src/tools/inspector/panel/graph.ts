import type { NodeSample, Sample } from '../../../job/explain/sample.js';
import { html, setText, svg } from './dom.js';
import { amount, counted, duration } from './format.js';
import type { History } from './history.js';
import { layOut } from './layout.js';

/** What `job.explain` calls a node. A source has nothing to explain, and one without an id goes by its source's. */
export function idOf({ type, id, name }: NodeSample): string | undefined {
  return type === 'source' ? undefined : (id ?? name.replace(/^time /, ''));
}

/** The nodes as cards in a grid, and the edges between wherever the style sheet has put those. */
export class Graph {
  readonly element = html('div', {
    class: 'graph',
    role: 'group',
    'aria-label': 'Sources and operators',
    tabindex: '0',
  });
  readonly #edges = svg('svg', { 'aria-hidden': 'true' });
  readonly #grid = html('div', { class: 'grid' });
  readonly #resizes = new ResizeObserver(() => this.#drawEdges());
  readonly #onChoose: (id: string) => void;
  #cards = new Map<string, Card>();
  #shape = '';

  constructor(onChoose: (id: string) => void) {
    this.#onChoose = onChoose;
    this.element.append(this.#grid);
    this.#resizes.observe(this.#grid);
  }

  show(sample: Sample, history: History): void {
    const shape = JSON.stringify(
      sample.nodes.map(({ name, type, kind, inputs }) => [name, type, kind, inputs]),
    );
    if (shape !== this.#shape) this.#build(sample.nodes);
    this.#shape = shape;
    for (const node of sample.nodes) this.#cards.get(node.name)?.show(node, sample.time, history);
    this.#drawEdges();
  }

  /** Marks the node that has been asked about, and the one that holds its watermark back. */
  mark(id: string | undefined, heldBy: string | undefined): void {
    for (const [name, { element, node }] of this.#cards) {
      if (idOf(node) !== undefined) element.setAttribute('aria-pressed', String(idOf(node) === id));
      element.classList.toggle('holding', name === heldBy);
    }
  }

  close(): void {
    this.#resizes.disconnect();
  }

  #build(nodes: readonly NodeSample[]): void {
    this.#cards = new Map();
    for (const [name, { column, row }] of layOut(nodes)) {
      const card = new Card(nodes.find((node) => node.name === name) as NodeSample, this.#onChoose);
      card.element.style.setProperty('--column', String(column + 1));
      card.element.style.setProperty('--row', String(row + 1));
      this.#cards.set(name, card);
    }
    const cards = [...this.#cards.values()].map(({ element }) => element);
    const empty = html('p', { class: 'hint' }, 'Nothing has been subscribed yet.');
    this.#grid.replaceChildren(this.#edges, ...(cards.length > 0 ? cards : [empty]));
  }

  #drawEdges(): void {
    const paths = [...this.#cards.values()].flatMap(({ element, node }) =>
      node.inputs.flatMap((input) => {
        const from = this.#cards.get(input);
        return from
          ? svg('path', { d: edge(from.element, element), class: from.isFlowing ? 'flowing' : '' })
          : [];
      }),
    );
    this.#edges.replaceChildren(...paths);
  }
}

/** Side by side it turns in the gap before its end. In a narrow panel, cards are an indented list. */
function edge(from: HTMLElement, to: HTMLElement): string {
  const [x, y] = [to.offsetLeft, to.offsetTop + to.offsetHeight / 2];
  const [right, middle] = [from.offsetLeft + from.offsetWidth, from.offsetTop + from.offsetHeight / 2];
  const arrow = 'm-5 -4l5 4l-5 4';
  if (right < x)
    return `M${right} ${middle}H${x - 32}C${x - 12} ${middle} ${x - 28} ${y} ${x - 8} ${y}H${x}${arrow}`;
  return `M${from.offsetLeft + 6} ${from.offsetTop + from.offsetHeight}V${y}H${x}`;
}

class Card {
  readonly element: HTMLElement;
  readonly node: NodeSample;
  isFlowing = false;
  readonly #state = html('em');
  readonly #traffic = html('span');
  readonly #time = html('span');
  readonly #size = html('span');
  readonly #trouble = html('span', { class: 'warning' });

  constructor(node: NodeSample, onChoose: (id: string) => void) {
    const { type, kind = type } = node;
    const id = idOf(node);
    const what = kind.startsWith(type) ? kind : type;
    this.node = node;
    this.element = html(
      id === undefined ? 'div' : 'button',
      { class: type === 'source' ? 'card source' : 'card', 'data-node': node.name },
      html('b', {}, node.id ?? type, this.#state),
      html('code', { title: what }, node.id === undefined ? `of ${id}` : what),
      this.#traffic,
      this.#time,
      this.#size,
      this.#trouble,
      html('span', { class: 'holds' }, 'holds the watermark back'),
      html(
        'span',
        { class: node.inputs.length > 1 ? 'unseen joins' : 'unseen' },
        node.inputs.length > 0 ? `after ${node.inputs.join(' and ')}` : '',
      ),
    );
    if (id !== undefined) this.element.addEventListener('click', () => onChoose(id));
  }

  show(node: NodeSample, now: number, history: History): void {
    const { name, type, state, watermark, keys = 0, entries, late, invalid, unsent } = node;
    const rate = (figure: 'received' | 'emitted'): number =>
      history.rate(({ nodes }) => nodes.find((each) => each.name === name)?.[figure] ?? 0) ?? 0;
    const join = (...parts: (string | false)[]): string => parts.filter(Boolean).join(' · ');
    this.isFlowing = rate('emitted') > 0;
    setText(this.#state, state === 'running' ? '' : ` ${state}`);
    setText(
      this.#traffic,
      join(type !== 'source' && `${amount(rate('received'))}/s in`, `${amount(rate('emitted'))}/s out`),
    );
    setText(this.#time, timeText(watermark, now));
    const hasState = unsent === undefined && keys + entries > 0;
    setText(
      this.#size,
      join(
        hasState && counted(keys, 'key'),
        hasState && counted(entries, 'entry', 'entries'),
        unsent !== undefined && `${amount(unsent)} unsent`,
      ),
    );
    setText(
      this.#trouble,
      join(late > 0 && `${amount(late)} late`, invalid > 0 && `${amount(invalid)} set aside`),
    );
  }
}

const TIMES = { 'none yet': 'no watermark yet', clock: 'on processing time', ended: 'time has ended' };

function timeText(watermark: NodeSample['watermark'], now: number): string {
  if (typeof watermark !== 'number') return watermark ? TIMES[watermark] : '';
  return `watermark ${duration(Math.abs(now - watermark))} ${watermark > now ? 'ahead' : 'behind'}`;
}
