import { SIGN_IN_SECRETS } from '@threadlog/redaction';
import { splitBaseURL } from '../models/base-url';
import { KEY_VARIABLES } from '../models/create-model';
import { soundsSecret } from '../models/credentials';
import type { Variables } from '../models/http-client';
import type { CheckedModel } from '../models/options';
import type { CheckedConfig } from './schema';

/** The credentials that the config and the environment give this engine. */
export function configuredSecrets(agents: CheckedConfig['agents'], variables: Variables): string[] {
  const names = [...Object.values(KEY_VARIABLES).flat(), ...SIGN_IN_SECRETS];
  const given = Object.values(agents).flatMap(({ model, fallbackModels, mcpServers }) => [
    ...[model, ...fallbackModels].flatMap((one) => (typeof one === 'function' ? [] : secretsOfModel(one))),
    ...Object.values(mcpServers).flatMap((server) => [
      ...(typeof server.headers === 'function' ? [] : secretsIn(server.headers)),
      ...secretsIn(server.env),
    ]),
  ]);
  return [...names.map((name) => variables[name]), ...given].filter((value) => value !== undefined);
}

export function secretsOfModel(model: CheckedModel): string[] {
  if (model.provider === 'built-in' || model.provider === 'recorded') return [];
  if (model.provider === 'ai-sdk') return secretsIn(model.headers);
  const query = Object.fromEntries(new URLSearchParams(splitBaseURL(model).query));
  return [...(model.apiKey ? [model.apiKey] : []), ...secretsIn(model.headers), ...secretsIn(query)];
}

function secretsIn(values: Record<string, string> = {}): string[] {
  return Object.entries(values)
    .filter(([name]) => soundsSecret(name))
    .map(([, value]) => value.replace(/^(bearer|basic) +/i, ''));
}
