import { Module } from '@nestjs/common';
import type { DynamicModule } from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_PIPE } from '@nestjs/core';
import { AiSdkController } from './ai-sdk/ai-sdk.controller';
import { UiChats } from './ai-sdk/ui-chats';
import { AuthGuard } from './auth/auth.guard';
import { Authenticator } from './auth/authenticator';
import { ChatController } from './chat/chat.controller';
import { History } from './chat/history';
import { Threads } from './chat/threads';
import { ConversationsModule } from './conversations/conversations.module';
import { Executions } from './executions/executions';
import { ExecutionsController } from './executions/executions.controller';
import { Gates } from './gates/gates';
import { GatesController } from './gates/gates.controller';
import { PlainTextErrors } from './http/errors';
import { DtoPipe } from './http/validation';
import { ConsoleModule } from './console/console.module';
import { ErasureModule } from './erasure/erasure.module';
import { MissionsModule } from './missions/missions.module';
import { OverviewController } from './overview/overview.controller';
import { RecorderModule } from './recorder/recorder.module';
import type { GatewaySettings } from './settings';
import { EventPages } from './state/event-pages';
import { StateController } from './state/state.controller';
import { States } from './state/states';
import { ChatFeeds } from './streams/chat-feeds';
import { ConversationFeeds } from './streams/conversation-feeds';
import { EventStreams } from './streams/event-stream';
import { LogTail } from './streams/log-tail';
import { StreamsController } from './streams/streams.controller';
import { UserReplay } from './streams/user-replay';

@Module({
  imports: [RecorderModule, ErasureModule, MissionsModule, ConsoleModule],
  controllers: [
    ChatController,
    GatesController,
    StreamsController,
    StateController,
    ExecutionsController,
    OverviewController,
    AiSdkController,
  ],
  providers: [
    { provide: APP_GUARD, useClass: AuthGuard },
    { provide: APP_PIPE, useClass: DtoPipe },
    { provide: APP_FILTER, useClass: PlainTextErrors },
    History,
    Threads,
    Gates,
    Authenticator,
    Executions,
    States,
    EventPages,
    EventStreams,
    LogTail,
    UserReplay,
    ChatFeeds,
    ConversationFeeds,
    UiChats,
  ],
})
export class GatewayModule {
  static register(settings: GatewaySettings): DynamicModule {
    return { module: GatewayModule, imports: [ConversationsModule.register(settings)] };
  }
}
