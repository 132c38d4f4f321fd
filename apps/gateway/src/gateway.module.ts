import { Module } from '@nestjs/common';
import type { DynamicModule } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_PIPE } from '@nestjs/core';
import { AuthGuard } from './auth/auth.guard';
import { ChatController } from './chat/chat.controller';
import { History } from './chat/history';
import { Threads } from './chat/threads';
import { ConversationsModule } from './conversations/conversations.module';
import { Gates } from './gates/gates';
import { GatesController } from './gates/gates.controller';
import { PlainTextErrors } from './http/errors';
import { DtoPipe } from './http/validation';
import { ConsoleModule } from './console/console.module';
import { ErasureModule } from './erasure/erasure.module';
import { MissionsModule } from './missions/missions.module';
import { RecorderModule } from './recorder/recorder.module';
import type { GatewaySettings } from './settings';

@Module({
  imports: [RecorderModule, ErasureModule, MissionsModule, ConsoleModule],
  controllers: [ChatController, GatesController],
  providers: [
    { provide: APP_GUARD, useClass: AuthGuard },
    { provide: APP_PIPE, useClass: DtoPipe },
    { provide: APP_FILTER, useClass: PlainTextErrors },
    History,
    Threads,
    Gates,
  ],
})
export class GatewayModule {
  static register(settings: GatewaySettings): DynamicModule {
    return { module: GatewayModule, imports: [ConversationsModule.register(settings)] };
  }
}
