export { agUiAgent } from './ag-ui-agent';
export { GatewayClient } from './client';
export type { GateDecision, SendOptions } from './client';
export { GatewayError } from './transport';
export type { ClientOptions } from './transport';
export type * from './types';
export type { StreamOptions } from './streams';
