import { ValidateBy } from 'class-validator';
import { attempt } from 'es-toolkit/util';
import { isNatsUrl, isPlainName, MOST_REPLICAS, readAccess } from '@threadlog/log-nats';
import type { LogSettings } from '@threadlog/log-nats';
import { advice, HasNoProblem, IsWholeNumber } from './validators';

export const DEFAULT_NAMESPACE = 'threadlog';

function urlProblem({ NATS_URL: url }: NatsSettings): string | undefined {
  if (isNatsUrl(url)) return undefined;
  return (
    `NATS_URL is ${url ? 'not a NATS URL' : 'not set'}. Set it to one such as nats://127.0.0.1:4222, ` +
    'or run `threadlog up`, which starts a server.'
  );
}

const problemOf = (read: () => unknown) => attempt<unknown, Error>(read)[0]?.message;
const signInProblem = ({ NATS_CREDS, NATS_NKEY }: NatsSettings) =>
  problemOf(() => readAccess({ NATS_CREDS, NATS_NKEY }));
const authorityProblem = ({ NATS_CA }: NatsSettings) => problemOf(() => readAccess({ NATS_CA }));
const certificateProblem = ({ NATS_CERT, NATS_KEY }: NatsSettings) =>
  problemOf(() => readAccess({ NATS_CERT, NATS_KEY }));

/** How to reach the log. Its sizes count only for whoever is first to start, and so creates it. */
export class NatsSettings {
  @HasNoProblem(urlProblem)
  NATS_URL = '';

  @ValidateBy(
    { name: 'isPlainName', validator: { validate: isPlainName } },
    advice('Use up to 64 lower-case letters, digits, "-" and "_".'),
  )
  THREADLOG_NAMESPACE = DEFAULT_NAMESPACE;

  @IsWholeNumber(1, MOST_REPLICAS)
  THREADLOG_REPLICAS = 1;

  /** 0 for no limit. */
  @IsWholeNumber(0, Number.MAX_SAFE_INTEGER)
  THREADLOG_MAX_BYTES = 0;

  @HasNoProblem(signInProblem)
  NATS_CREDS?: string;
  NATS_NKEY?: string;

  @HasNoProblem(authorityProblem)
  NATS_CA?: string;

  @HasNoProblem(certificateProblem)
  NATS_CERT?: string;
  NATS_KEY?: string;

  get log(): LogSettings {
    return {
      natsUrl: this.NATS_URL,
      namespace: this.THREADLOG_NAMESPACE,
      replicas: this.THREADLOG_REPLICAS,
      maxBytes: this.THREADLOG_MAX_BYTES || undefined,
      access: readAccess(this),
    };
  }
}
