import { IsIn, IsOptional, Matches } from 'class-validator';
import {
  advice,
  HasNoProblem,
  IsDatabaseUrl,
  IsFlag,
  IsWholeNumber,
  ServiceSettings,
} from '@threadlog/service';
import { AUDIENCE_CLAIMS, audienceProblem, keysProblem, signerProblem } from './auth/jwt-settings';
import type { Audience } from './auth/jwt-settings';
import { tenancyOf } from './auth/tenancy';
import type { Tenancy } from './auth/tenancy';

const MIB = 1024 * 1024;

export class GatewaySettings extends ServiceSettings {
  override PORT = 3000;

  @IsDatabaseUrl()
  DATABASE_URL = '';

  /** The admin's. */
  @Matches(/^[\x21-\x7e]+$/, {
    message: ({ value }) =>
      `THREADLOG_TOKEN ${value ? 'has spaces or characters outside ASCII' : 'is not set'}. ` +
      "Set it to a secret for the admin's requests, such as the output of `openssl rand -hex 24`.",
  })
  THREADLOG_TOKEN = '';

  @HasNoProblem(keysProblem)
  THREADLOG_JWKS_URL?: string;
  THREADLOG_JWT_SECRET?: string;

  @HasNoProblem(signerProblem)
  THREADLOG_JWT_ISSUER?: string;

  @HasNoProblem(audienceProblem)
  THREADLOG_JWT_AUDIENCE?: string;

  @IsOptional()
  @IsIn([...AUDIENCE_CLAIMS, 'none'], advice(`Set it to ${AUDIENCE_CLAIMS.join(', ')} or none.`))
  THREADLOG_JWT_AUDIENCE_CLAIM?: Audience['claim'];

  THREADLOG_JWT_ROLES_CLAIM = 'roles';
  THREADLOG_JWT_CONTEXT_CLAIMS?: string;
  THREADLOG_JWT_TENANT_CLAIM?: string;

  /** The bytes of request bodies that one gateway holds at once. */
  @IsWholeNumber(1, Number.MAX_SAFE_INTEGER)
  THREADLOG_BODY_BYTES = 256 * MIB;

  /** One person's part of those. The default is the largest chat, and the largest other request beside it. */
  @IsWholeNumber(1, Number.MAX_SAFE_INTEGER)
  THREADLOG_USER_BODY_BYTES = 80 * MIB;

  /** The bytes of bodies that one gateway parses for one person, stored or not; 0 for no limit. */
  @IsWholeNumber(0, Number.MAX_SAFE_INTEGER)
  THREADLOG_USER_BODY_BYTES_PER_MINUTE = 512 * MIB;

  /** Streams that one person may have open on one gateway. */
  @IsWholeNumber(1, 1_000_000)
  THREADLOG_USER_STREAMS = 100;

  /** What one person's streams may together have waiting for their readers, on one gateway. */
  @IsWholeNumber(1, Number.MAX_SAFE_INTEGER)
  THREADLOG_USER_STREAM_BYTES = 32 * 1024 * 1024;

  /** How long a turn's response may outlast the token that it began with. */
  @IsWholeNumber(0, 86_400_000)
  THREADLOG_TURN_GRACE_MS = 900_000;

  /** Streams that one gateway may have open. */
  @IsWholeNumber(1, 1_000_000)
  THREADLOG_MAX_STREAMS = 10_000;

  /** Reads of history that one person may have under way or waiting on one gateway. */
  @IsWholeNumber(1, 1_000_000)
  THREADLOG_USER_READS = 100;

  @HasNoProblem(originsProblem)
  THREADLOG_CORS_ORIGINS?: string;

  /** Whether v1's routes suit IronClaw's own page, where that needs what other clients would not want. */
  @IsFlag()
  THREADLOG_V1_PAGE = false;

  /** For the outputs and errors of recorded turns. */
  @IsFlag()
  THREADLOG_REDACT = true;

  get tenancy(): Tenancy {
    return tenancyOf(this.THREADLOG_JWT_TENANT_CLAIM);
  }

  get corsOrigins(): string[] {
    return this.THREADLOG_CORS_ORIGINS?.split(/\s*,\s*/) ?? [];
  }
}

function originsProblem({ corsOrigins }: GatewaySettings): string | undefined {
  const wrong = corsOrigins.find((origin) => !URL.canParse(origin) || new URL(origin).origin !== origin);
  if (wrong === undefined) return undefined;
  return `THREADLOG_CORS_ORIGINS has ${JSON.stringify(wrong)}. List whole origins with no path, such as https://chat.example.com,http://localhost:5173.`;
}
