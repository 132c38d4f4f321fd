// Nothing here loads TypeORM, which would make `threadlog export` take half as long again.
export { eventsToTranscript } from './events-to-transcript';
export { readWhole } from './read-whole';
