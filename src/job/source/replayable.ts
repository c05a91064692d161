// What a job needs only once it has a replayable source.
export { RestartGroup } from '../topology/restart-group.js';
export { ReplayableSource } from './replayable-source.js';
