/** In px, since a page's `rem` is its own. Every colour of text has a contrast of 4.5 or more on its ground. */
export const STYLES = `
:host { display: block; color-scheme: light dark; }
:host([floating]) { position: fixed; inset: auto 8px 8px; z-index: 2147483000; }
:host([folded]) { left: auto; }
:host([hidden]), [hidden] { display: none !important; }

section {
  all: initial;
  color-scheme: inherit;
  --ground: light-dark(#f5f7f9, #11161c);
  --card: light-dark(#fff, #1b232c);
  --line: light-dark(#d3dae1, #33404d);
  --edge: light-dark(#7c8996, #71808f);
  --text: light-dark(#17212b, #e6ecf2);
  --soft: light-dark(#52606d, #a3b1bf);
  --accent: light-dark(#08699b, #62bdf0);
  --good: light-dark(#17703c, #62d08c);
  --warning: light-dark(#8f4e00, #f2b455);
  --bad: light-dark(#b3261e, #ff9288);
  display: flex; flex-direction: column;
  font: 13px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; direction: ltr;
  color: var(--text); background: var(--ground); border: 1px solid var(--line); border-radius: 10px;
}
:host([floating]) section { max-height: 60dvh; box-shadow: 0 4px 24px #0004; }
* { box-sizing: border-box; margin: 0; min-width: 0; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
code { font: 12px/1.45 ui-monospace, monospace; }
button, select, input {
  font: inherit; color: inherit; background: var(--card);
  border: 1px solid var(--edge); border-radius: 6px; min-height: 34px; padding: 0 12px;
}
button, summary { cursor: pointer; }
button:hover { border-color: var(--accent); }
.primary, header [aria-pressed='true'] { color: var(--card); background: var(--accent); border-color: var(--accent); }
.hint { color: var(--soft); }
.warning { color: var(--warning); }
.error { color: var(--bad); white-space: pre-line; overflow-wrap: anywhere; }
.error:empty { position: absolute; }
.unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }

header { display: flex; align-items: center; gap: 8px; padding: 10px 12px; }
header button { flex: none; }
h2 { font-size: 15px; font-weight: 400; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
h2 span { color: var(--soft); }
.phase { flex: none; margin-right: auto; padding: 1px 9px; border: 1px solid; border-radius: 12px; color: var(--good); }
.phase[data-health='degraded'] { color: var(--warning); }
.phase[data-health='failed'] { color: var(--bad); }
.phase:empty { border: 0; }
.body { container-type: inline-size; display: grid; grid-auto-rows: max-content; gap: 12px; padding: 0 12px 12px; overflow: auto; }

.tiles { display: grid; grid-template-columns: repeat(6, 1fr); gap: 8px; }
.tile, .card, .look-up { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: 8px 10px; }
.tile dt, .tile small { display: block; font-size: 12px; color: var(--soft); }
.tile strong { display: block; font-size: 20px; font-weight: 600; }
.tile small { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.tile svg { display: block; width: 100%; height: 22px; margin-top: 4px; border-bottom: 1px solid var(--line); }
.tile path { fill: none; stroke: var(--accent); stroke-width: 1.5; vector-effect: non-scaling-stroke; }
.tile.warning path { stroke: var(--warning); }

/* A large graph scrolls by itself, so that the look-up stays in sight. */
.graph { max-height: min(480px, 55dvh); overflow: auto; }
.grid {
  position: relative; display: grid; grid-auto-columns: minmax(160px, 224px); gap: 10px 36px;
  align-items: center; min-width: min-content; padding: 4px;
}
.grid > svg { position: absolute; inset: 0; width: 100%; height: 100%; pointer-events: none; }
.grid path { fill: none; stroke: var(--edge); stroke-width: 1.25; }
.grid path.flowing { stroke: var(--accent); stroke-width: 1.75; }
.card { position: relative; grid-area: var(--row) / var(--column); display: grid; text-align: left; font-size: 12px; }
.card b { font-size: 13px; overflow-wrap: anywhere; }
.card em { font-size: 12px; font-weight: 400; color: var(--warning); }
.card code { font-size: 11px; color: var(--soft); overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.card.source { border-left: 3px solid var(--accent); }
.card[aria-pressed='true'] { border-color: var(--accent); box-shadow: 0 0 0 1px var(--accent); }
.card.holding { border-color: var(--warning); box-shadow: 0 0 0 1px var(--warning); }
.holds { display: none; color: var(--warning); font-weight: 600; }
.holding .holds { display: block; }

.look-up { display: grid; gap: 8px; padding: 10px; }
form { display: flex; flex-wrap: wrap; align-items: end; gap: 8px; }
label { display: grid; flex: 0 1 240px; gap: 2px; }
label span { font-size: 12px; color: var(--soft); }
::placeholder { color: var(--soft); opacity: 1; }
.answer { display: grid; gap: 4px; max-width: 110ch; overflow-wrap: anywhere; }
.answer p:first-child:not(.hint) { font-weight: 600; }
summary { color: var(--accent); padding: 3px 0; }
ul { padding-left: 20px; }

@container (width < 960px) { .tile strong { font-size: 16px; } }
@container (width < 740px) { .tiles { grid-template-columns: repeat(3, 1fr); } }
@container (width < 560px) {
  .tiles { grid-template-columns: repeat(2, 1fr); }
  .grid { grid-auto-columns: 1fr; gap: 8px; min-width: 0; }
  .card { grid-area: auto; margin-left: min(40%, calc((var(--column) - 1) * 16px)); }
  .joins { position: static; width: auto; height: auto; clip-path: none; color: var(--soft); }
  label { flex: 1 1 120px; }
}
@media (width < 480px) { :host(:not([folded])) h2 span { display: none; } }
@media (pointer: coarse) {
  button, select, input, summary { min-height: 44px; }
  select, input { font-size: 16px; }
}
`;
