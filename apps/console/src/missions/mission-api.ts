import type { Shape } from '@threadlog/api';
import type { GatewayClient } from '@threadlog/api/client';

export type Mission = Shape<'Mission'>;
export type MissionFields = Shape<'EditMissionDto'>;
export type MissionCommand = 'fire' | 'pause' | 'resume' | 'complete';

const keyed = (key: string) => ({ 'idempotency-key': key });

export async function listMissions(client: GatewayClient, query: Shape<'MissionsQuery'>) {
  const response = await client.request('GET', '/api/missions', { query });
  return (await response.json()) as Shape<'Missions'>;
}

export async function getMission(client: GatewayClient, id: string) {
  const response = await client.request('GET', `/api/missions/${id}`);
  return (await response.json()) as Mission;
}

export async function createMission(client: GatewayClient, body: MissionFields, key: string) {
  const response = await client.request('POST', '/api/missions', { body, headers: keyed(key) });
  return (await response.json()) as Mission;
}

export const editMission = (client: GatewayClient, id: string, body: MissionFields) =>
  client.request('PATCH', `/api/missions/${id}`, { body });

export const commandMission = (
  client: GatewayClient,
  { id }: Mission,
  command: MissionCommand,
  key: string,
) => client.request('POST', `/api/missions/${id}/${command}`, { headers: keyed(key) });
