import { randomUUID } from 'node:crypto';
import { Body, Controller, Get, HttpCode, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { Caller } from '@threadlog/events';
import { CurrentCaller } from '../auth/auth.guard';
import { Answers } from '../openapi/answers';
import { Gates } from './gates';
import { ApprovalDto, GatesQuery, ResolveGateDto } from './gates.dto';

const RESOLUTIONS = { approve: 'approved', always: 'approved_always', deny: 'denied' } as const;

@ApiTags('Gates')
@Controller('api')
export class GatesController {
  constructor(private readonly gates: Gates) {}

  @Get('gates')
  @Answers('The open gates, oldest first', 'PendingGates')
  list(@CurrentCaller() caller: Caller, @Query() query: GatesQuery) {
    return this.gates.list(caller, query);
  }

  @Post('chat/approval')
  @HttpCode(202)
  @Answers('Approve or deny a call', 'Accepted', 202)
  async approval(@CurrentCaller() caller: Caller, @Body() body: ApprovalDto) {
    await this.gates.resolve(caller, body, RESOLUTIONS[body.action]);
    return { message_id: randomUUID(), status: 'accepted' };
  }

  @Post('chat/gate/resolve')
  @HttpCode(200)
  @Answers('Resolve a gate, with edited arguments if any', 'Resolved')
  async resolve(@CurrentCaller() caller: Caller, @Body() body: ResolveGateDto) {
    // v1's page sends `always` with denials too, where it means nothing.
    const resolution = body.resolution === 'approved' && body.always ? 'approved_always' : body.resolution;
    await this.gates.resolve(caller, body, resolution, body.arguments);
    return { success: true, message: `Gate ${body.resolution}.` };
  }
}
