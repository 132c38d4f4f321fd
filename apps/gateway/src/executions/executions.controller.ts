import { Controller, Delete, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { Caller } from '@threadlog/events';
import { CurrentCaller } from '../auth/auth.guard';
import { PageQuery } from '../http/paging';
import { UuidPipe } from '../http/validation';
import { Answers } from '../openapi/answers';
import { Executions } from './executions';
import { ExecutionsQuery } from './executions.dto';

@ApiTags('Executions')
@Controller('api')
export class ExecutionsController {
  constructor(private readonly executions: Executions) {}

  @Get('tool-executions')
  @Answers('Search tool executions, newest first', 'ToolExecutions')
  search(@CurrentCaller() caller: Caller, @Query() query: ExecutionsQuery) {
    return this.executions.search(caller, query);
  }

  @Get('tool-executions/:id')
  @Answers('One tool execution, with its whole output', 'ToolExecution')
  whole(@CurrentCaller() caller: Caller, @Param('id', UuidPipe) id: string) {
    return this.executions.whole(caller, id);
  }

  @Delete('tool-executions/:id')
  @Answers('Remove a tool execution from the tables', 'Count')
  removeOne(@CurrentCaller() caller: Caller, @Param('id', UuidPipe) id: string) {
    return this.executions.removeOne(caller, id);
  }

  @Get('conversations/:id/tool-executions')
  @Answers("A conversation's tool executions, in the order in which they ended", 'ToolExecutions')
  ofConversation(
    @CurrentCaller() caller: Caller,
    @Param('id', UuidPipe) id: string,
    @Query() page: PageQuery,
  ) {
    return this.executions.ofConversation(caller, id, page);
  }

  @Delete('conversations/:id/tool-executions')
  @Answers("Remove a conversation's tool executions from the tables", 'Count')
  clear(@CurrentCaller() caller: Caller, @Param('id', UuidPipe) id: string) {
    return this.executions.clear(caller, id);
  }

  @Get('messages/:id/tool-executions')
  @Answers("The tool executions of a message's turn", 'ToolExecutions')
  ofMessage(@CurrentCaller() caller: Caller, @Param('id', UuidPipe) id: string, @Query() page: PageQuery) {
    return this.executions.ofMessage(caller, id, page);
  }

  @Get('messages/:id/steps')
  @Answers("The member runs of a message's turn", 'AgentSteps')
  steps(@CurrentCaller() caller: Caller, @Param('id', UuidPipe) id: string, @Query() page: PageQuery) {
    return this.executions.stepsOf(caller, id, page);
  }

  @Delete('messages/:id/steps')
  @Answers("Remove the member runs of a message's turn from the tables", 'Count')
  removeSteps(@CurrentCaller() caller: Caller, @Param('id', UuidPipe) id: string) {
    return this.executions.removeSteps(caller, id);
  }
}
