import { Controller, Delete, HttpStatus, Param, Res } from '@nestjs/common';
import { ApiOperation, ApiResponse, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import type { Caller } from '@threadlog/events';
import { CurrentCaller } from '../auth/auth.guard';
import { UuidPipe } from '../http/validation';
import { Erasure } from './erasure';

@ApiTags('Conversations')
@Controller('api/conversations')
export class ErasureController {
  constructor(private readonly erasure: Erasure) {}

  @Delete(':id')
  @ApiOperation({ summary: 'Erase a conversation from the log and the tables, for good' })
  @ApiResponse({ status: HttpStatus.NO_CONTENT, description: 'It is gone from the log and the tables.' })
  @ApiResponse({
    status: HttpStatus.ACCEPTED,
    description: 'It is gone from the log; the tables will follow.',
  })
  async erase(
    @CurrentCaller() caller: Caller,
    @Param('id', UuidPipe) id: string,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<void> {
    const isDone = await this.erasure.erase(caller, id);
    reply.status(isDone ? HttpStatus.NO_CONTENT : HttpStatus.ACCEPTED);
  }
}
