import { IsIn } from 'class-validator';
import { PERSON_LIMITS } from '@threadlog/events';
import type { PersonLimits } from '@threadlog/events';
import { KEEP_ALL, redactSecrets, SIGN_IN_SECRETS } from '@threadlog/redaction';
import type { Redact } from '@threadlog/redaction';
import type { Environment } from '../environment';
import { NatsSettings } from './nats-settings';
import { readSettings } from './read-settings';
import { advice, IsDatabaseUrl, IsFlag, IsWholeNumber } from './validators';

export * from './nats-settings';
export * from './read-settings';
export * from './validators';

const LEVELS = ['debug', 'info', 'warn', 'error'];

/** For a process that reads the log and writes lines of its own. */
export class LoggingSettings extends NatsSettings {
  @IsIn([...LEVELS, undefined], advice(`Use one of ${LEVELS.join(', ')}.`))
  THREADLOG_LOG_LEVEL?: string;
}

/** Each service gives `PORT` a default of its own. */
export class ServiceSettings extends LoggingSettings {
  HOST = '127.0.0.1';

  @IsWholeNumber(0, 65_535)
  PORT = 0;

  // Gateways and engines count a person's use together, so they need the same values of these.

  @IsWholeNumber(0, 1_000_000_000)
  THREADLOG_RATE_LIMIT = PERSON_LIMITS.rate;

  @IsWholeNumber(0, Number.MAX_SAFE_INTEGER)
  THREADLOG_USER_BYTES_PER_HOUR = PERSON_LIMITS.bytesPerHour;

  @IsWholeNumber(0, Number.MAX_SAFE_INTEGER)
  THREADLOG_USER_BYTES_PER_DAY = PERSON_LIMITS.bytesPerDay;

  @IsWholeNumber(0, 10_000)
  THREADLOG_USER_MISSIONS = PERSON_LIMITS.missions;

  @IsWholeNumber(0, 86_400)
  THREADLOG_TICK_GAP_SECONDS = PERSON_LIMITS.tickGapSeconds;

  get personLimits(): PersonLimits {
    return {
      rate: this.THREADLOG_RATE_LIMIT,
      bytesPerHour: this.THREADLOG_USER_BYTES_PER_HOUR,
      bytesPerDay: this.THREADLOG_USER_BYTES_PER_DAY,
      missions: this.THREADLOG_USER_MISSIONS,
      tickGapSeconds: this.THREADLOG_TICK_GAP_SECONDS,
    };
  }
}

class DatabaseSettings {
  @IsDatabaseUrl()
  DATABASE_URL = '';
}

export const logSettings = (env: Environment) => readSettings(NatsSettings, env).log;

export const databaseUrl = (env: Environment) => readSettings(DatabaseSettings, env).DATABASE_URL;

/** For the gateway and the import command, which have no config module. */
export class RedactionSettings {
  @IsFlag()
  THREADLOG_REDACT = true;
  THREADLOG_TOKEN?: string;
  THREADLOG_JWT_SECRET?: string;
}

export function redactionOf(settings: RedactionSettings): Redact {
  if (!settings.THREADLOG_REDACT) return KEEP_ALL;
  return redactSecrets(
    SIGN_IN_SECRETS.map((name) => settings[name]).filter((secret) => secret !== undefined),
  );
}
