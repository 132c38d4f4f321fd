import { IsOptional, ValidateBy } from 'class-validator';
import { advice, IsDatabaseUrl, ServiceSettings } from '@threadlog/service';
import { DURATION_RULE, parseDuration } from '@threadlog/events';

/** For a projection of the user's own. */
export class ProjectionSettings extends ServiceSettings {
  override PORT = 3003;

  @IsDatabaseUrl()
  DATABASE_URL = '';
}

// To some, 0 means "keep everything", and here it would do the opposite.
const isAgeAboveZero = (text: string) => Boolean(parseDuration(text));

export class ProjectorSettings extends ProjectionSettings {
  override PORT = 3002;

  @IsOptional()
  @ValidateBy(
    { name: 'isAgeAboveZero', validator: { validate: isAgeAboveZero } },
    advice(`Unset it to keep everything, or set it to more than 0, as ${DURATION_RULE}.`),
  )
  THREADLOG_RETENTION?: string;

  /** Undefined where conversations are kept for ever. */
  get retentionMs(): number | undefined {
    return parseDuration(this.THREADLOG_RETENTION ?? '');
  }
}
