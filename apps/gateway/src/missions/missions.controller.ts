import { randomUUID } from 'node:crypto';
import { Body, Controller, Get, Headers, HttpCode, HttpException, Param, Post, Query } from '@nestjs/common';
import { ApiOperation, ApiTags } from '@nestjs/swagger';
import type { Caller } from '@threadlog/events';
import { MissionError, Missions } from '@threadlog/missions';
import { CurrentCaller } from '../auth/auth.guard';
import { RateLimit } from '../auth/rate-limit';
import { Engines } from '../conversations/engines';
import { listing, PageQuery } from '../http/paging';
import type { Keyset } from '../http/paging';
import { UuidPipe } from '../http/validation';
import { CreateMissionDto } from './missions.dto';

const STATUS = { invalid: 400, not_found: 404, conflict: 409 } as const;

function asHttp(error: unknown): never {
  throw error instanceof MissionError ? new HttpException(error.message, STATUS[error.code]) : error;
}

@ApiTags('missions')
@Controller('api/missions')
export class MissionsController {
  constructor(
    private readonly missions: Missions,
    private readonly engines: Engines,
    private readonly rateLimit: RateLimit,
  ) {}

  @Post()
  @ApiOperation({ summary: 'Create a mission' })
  async create(
    @CurrentCaller() caller: Caller,
    @Body() body: CreateMissionDto,
    @Headers('idempotency-key') idempotencyKey?: string,
  ) {
    this.rateLimit.take(caller, 'conversation');
    const { agent } = body;
    if (agent !== undefined)
      await this.engines.send({ type: 'CheckAgent', conversationId: randomUUID(), caller, agent });
    return this.missions.create(caller.userId, body, idempotencyKey || undefined).catch(asHttp);
  }

  @Get()
  @ApiOperation({ summary: "List the caller's missions, oldest first" })
  async list(@CurrentCaller() caller: Caller, @Query() query: PageQuery) {
    const missions = await this.missions.list(caller.userId);
    const find = ({ after, limit }: { after?: Keyset; limit: number }) => {
      const later = missions.filter(
        ({ created_at, id }) => !after || created_at + id > after.time + after.id,
      );
      return Promise.resolve(later.slice(0, limit));
    };
    return listing(query, find, (mission) => mission);
  }

  @Get(':id')
  @ApiOperation({ summary: 'Get a mission' })
  get(@CurrentCaller() caller: Caller, @Param('id', UuidPipe) id: string) {
    return this.missions.get(caller.userId, id).catch(asHttp);
  }

  @Post(':id/fire')
  @HttpCode(202)
  @ApiOperation({ summary: "Send a mission's goal now" })
  async fire(
    @CurrentCaller() caller: Caller,
    @Param('id', UuidPipe) id: string,
    @Headers('idempotency-key') idempotencyKey?: string,
  ) {
    this.rateLimit.take(caller, 'firing');
    const mission = await this.get(caller, id);
    const message_id = await this.missions.fire(mission, idempotencyKey).catch(asHttp);
    return { message_id, thread_id: mission.thread_id, status: 'accepted' };
  }

  @Post(':id/complete')
  @HttpCode(200)
  @ApiOperation({ summary: 'End a mission for good' })
  async complete(@CurrentCaller() caller: Caller, @Param('id', UuidPipe) id: string) {
    return this.missions.complete(await this.get(caller, id)).catch(asHttp);
  }
}
