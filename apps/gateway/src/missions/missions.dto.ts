import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { IsArray, IsOptional, IsString } from 'class-validator';

export class CreateMissionDto {
  @ApiProperty() @IsString() name!: string;

  @ApiProperty({ description: 'The message that each firing sends.' }) @IsString() goal!: string;

  @ApiPropertyOptional({ example: '0 9 * * 1-5' }) @IsOptional() @IsString() cron?: string;

  @ApiPropertyOptional({ default: 'UTC' }) @IsOptional() @IsString() timezone?: string;

  @ApiPropertyOptional() @IsOptional() @IsString() agent?: string;

  @ApiPropertyOptional({ type: [String], description: 'The only tools that its threads may call.' })
  @IsOptional()
  @IsArray()
  @IsString({ each: true })
  tools?: string[];
}
