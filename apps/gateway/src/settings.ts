import type { LogSettings } from '@threadlog/event-log';
import { databaseUrl, logSettings, setting, SettingError } from '@threadlog/service';
import type { Environment } from '@threadlog/service';

export class GatewaySettings {
  readonly log: LogSettings;
  readonly databaseUrl: string;
  readonly adminToken: string;

  constructor(env: Environment) {
    this.log = logSettings(env);
    this.databaseUrl = databaseUrl(env);
    this.adminToken = adminToken(env);
  }
}

export function adminToken(env: Environment): string {
  const token = setting(env, 'THREADLOG_TOKEN');
  if (token && /^[\x21-\x7e]+$/.test(token)) return token;
  throw new SettingError(
    `THREADLOG_TOKEN ${token ? 'has spaces or characters outside ASCII' : 'is not set'}. ` +
      "Set it to a secret for the admin's requests, such as the output of `openssl rand -hex 24`.",
  );
}
