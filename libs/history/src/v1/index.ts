export { apiTime } from './api-time';
export { buildTurns } from './build-turns';
export { groupRows } from './group-rows';
export { cut, enginePreview } from './previews';
export { readCall } from './read-call';
export { inTurnOrder, ROW_ORDER_KEY } from './row-order';
export { toolCallsContent } from './tool-calls-row';
export type { StoredCall, V1Call, V1Row, V1Turn } from './types';
