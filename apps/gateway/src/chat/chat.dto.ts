import { IsArray, IsOptional, IsString } from 'class-validator';
import { IsId, IsTime, IsWholeNumber, Satisfies } from '../http/fields';

const IsUnsupported = () =>
  Satisfies('are not supported', (value) => Array.isArray(value) && value.length === 0, {
    type: 'array',
    items: {},
    maxItems: 0,
    description: 'Not supported.',
  });

export class MessageDto {
  @IsString()
  @Satisfies('must not be empty', (value) => typeof value !== 'string' || value.trim() !== '')
  content!: string;

  @IsOptional() @IsString() agent?: string;
  /** The only tools that the thread may call. */
  @IsOptional() @IsArray() @IsString({ each: true }) tools?: string[];
  /** Accepted from v1 clients, and not used. */
  @IsOptional() @IsString() timezone?: string;
  @IsOptional() @IsUnsupported() images?: unknown[];
  @IsOptional() @IsUnsupported() attachments?: unknown[];
}

export class SendDto extends MessageDto {
  @IsOptional() @IsId() thread_id?: string;
}

export class StopDto {
  @IsId() thread_id!: string;
}

export class HistoryQuery {
  @IsOptional() @IsId() thread_id?: string;
  @IsOptional() @IsWholeNumber(1) limit?: string;
  @IsOptional() @IsTime() before?: string;
}
