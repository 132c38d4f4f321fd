import { IsBoolean, IsObject, IsOptional } from 'class-validator';
import { IsId, IsOneOf } from '../http/fields';
import { PageQuery } from '../http/paging';

export class GateDto {
  @IsId() request_id!: string;
  @IsOptional() @IsId() thread_id?: string;
}

export class ApprovalDto extends GateDto {
  @IsOneOf(['approve', 'always', 'deny']) action!: 'approve' | 'always' | 'deny';
}

export class ResolveGateDto extends GateDto {
  @IsOneOf(['approved', 'denied', 'cancelled']) resolution!: 'approved' | 'denied' | 'cancelled';
  @IsOptional() @IsBoolean() always?: boolean;
  @IsOptional() @IsObject() arguments?: object;
}

export class GatesQuery extends PageQuery {
  @IsOptional() @IsId() thread_id?: string;
}
