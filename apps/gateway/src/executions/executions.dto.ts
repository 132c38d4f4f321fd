import { IntersectionType } from '@nestjs/swagger';
import { IsOptional, IsString } from 'class-validator';
import { IsOneOf } from '../http/fields';
import { PageQuery, PeriodQuery } from '../http/paging';

export class ExecutionsQuery extends IntersectionType(PageQuery, PeriodQuery) {
  @IsOptional() @IsString() tool?: string;
  @IsOptional() @IsString() agent?: string;
  @IsOptional() @IsOneOf(['local', 'mcp']) type?: 'local' | 'mcp';
  @IsOptional() @IsOneOf(['true', 'false']) success?: string;
}
