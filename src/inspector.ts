/** @module tidemark/inspector */
export { type InspectorServer, serveInspector } from '#inspector-server';
export { mountInspector } from './tools/inspector/mount.js';
export type { Inspector } from './tools/inspector/panel/panel.js';
