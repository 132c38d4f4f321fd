import { IsOptional, IsString } from 'class-validator';
import { IsId, IsOneOf, IsWholeNumber } from '../http/fields';

export class ChatEventsQuery {
  /** It wins over the header, as in v1. */
  @IsOptional() @IsString() last_event_id?: string;
}

export class EventsQuery {
  /** The header wins over it, because an EventSource that reconnects keeps its URL. */
  @IsOptional() @IsWholeNumber(0) after?: string;
  @IsOptional() @IsId() turn_id?: string;
  @IsOptional() @IsOneOf(['true', 'false']) live?: string;
}
