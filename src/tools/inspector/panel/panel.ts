import type { Sample } from '../../../job/explain/sample.js';
import { html, messageOf, setText } from './dom.js';
import type { Feed } from './feed.js';
import { Graph } from './graph.js';
import { History } from './history.js';
import { LookUp } from './look-up.js';
import { STYLES } from './styles.js';
import { createTiles } from './tiles.js';

/** A panel in a page. */
export interface Inspector {
  /** Holds the panel in its shadow root. Set its `color-scheme` to choose light or dark. */
  readonly element: HTMLElement;
  /** Removes the panel, and stops its timer. */
  close(): void;
}

const PERIOD_MILLIS = 1000;

/** Without a parent it floats, and can be folded away. */
export function mountPanel(feed: Feed, parent: Element | undefined): Inspector {
  const history = new History();
  const tiles = createTiles();
  const graph: Graph = new Graph((id) => void lookUp.ask(id));
  const lookUp = new LookUp(feed, (id, heldBy) => graph.mark(id, heldBy));
  const [title, phase] = [html('b'), html('span', { class: 'phase' })];
  const problems = html('p', { class: 'error', role: 'alert' });
  const pause = html('button', { 'aria-pressed': 'false' }, 'Pause');
  const fold = html('button', { 'aria-expanded': 'true' }, 'Hide');
  const body = html('div', { class: 'body' }, problems, tiles.element, graph.element, lookUp.element);
  const header = html('header', {}, html('h2', {}, html('span', {}, 'Tidemark '), title), phase, pause);
  const panel = html('section', { 'aria-label': 'Tidemark inspector' }, header, body);
  const element = html('tidemark-inspector' as 'div', parent ? {} : { floating: '' });
  let isAsking = false;

  function show(sample: Sample): void {
    history.add(sample);
    setText(title, sample.name);
    const doing = sample.phase === 'following' ? 'following another tab' : sample.phase;
    showPhase(sample.health === 'degraded' ? `${doing}, degraded` : doing, sample.health, sample.errors);
    tiles.show(history);
    graph.show(sample, history);
    lookUp.offer(sample);
  }

  function showPhase(text: string, health: Sample['health'], errors: string[]): void {
    setText(phase, text);
    phase.dataset.health = health;
    setText(problems, errors.join('\n'));
  }

  async function refresh(): Promise<void> {
    if (isAsking || body.hidden || pause.getAttribute('aria-pressed') === 'true') return;
    isAsking = true;
    await feed
      .sample()
      .then(show, (error: unknown) => showPhase('out of reach', 'failed', [messageOf(error)]));
    isAsking = false;
  }

  pause.addEventListener('click', () => {
    pause.setAttribute('aria-pressed', String(pause.getAttribute('aria-pressed') !== 'true'));
    void refresh();
  });
  fold.addEventListener('click', () => {
    const isFolded = element.toggleAttribute('folded');
    body.hidden = phase.hidden = pause.hidden = isFolded;
    fold.setAttribute('aria-expanded', String(!isFolded));
    setText(fold, isFolded ? 'Show' : 'Hide');
    void refresh();
  });
  if (!parent) header.append(fold);

  // Unlike a <style>, a sheet that is made here passes a strict Content-Security-Policy.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLES);
  const root = element.attachShadow({ mode: 'open' });
  root.adoptedStyleSheets = [sheet];
  root.append(panel);
  (parent ?? document.body ?? document.documentElement).append(element);
  const timer = setInterval(() => void (document.hidden || refresh()), PERIOD_MILLIS);
  // Once the caller's tick is over, and its pipelines are subscribed.
  queueMicrotask(() => void refresh());
  return {
    element,
    close() {
      clearInterval(timer);
      graph.close();
      element.remove();
    },
  };
}
