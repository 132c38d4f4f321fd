import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { Caller } from '@threadlog/events';
import { CurrentCaller } from '../auth/auth.guard';
import { PageQuery } from '../http/paging';
import { UuidPipe } from '../http/validation';
import { Answers } from '../openapi/answers';
import { EventPageQuery, EventPages } from './event-pages';
import { States } from './states';

@ApiTags('Conversations')
@Controller('api/conversations/:id')
export class StateController {
  constructor(
    private readonly states: States,
    private readonly eventPages: EventPages,
  ) {}

  @Get('state')
  @Answers(
    'The newest turns with their calls, steps, reasoning, gates and usage, and a stream cursor',
    'ConversationState',
  )
  state(@CurrentCaller() caller: Caller, @Param('id', UuidPipe) id: string, @Query() query: PageQuery) {
    return this.states.read(caller, id, query);
  }

  @Get('log')
  @Answers('The events, each beside the v1 rows that it became', 'LoggedEvents')
  log(@CurrentCaller() caller: Caller, @Param('id', UuidPipe) id: string, @Query() query: EventPageQuery) {
    return this.eventPages.read(caller, id, query);
  }
}
