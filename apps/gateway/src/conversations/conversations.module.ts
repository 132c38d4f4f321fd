import { Global, Module } from '@nestjs/common';
import type { DynamicModule, OnApplicationShutdown } from '@nestjs/common';
import { conversationHead, HistoryDatabase } from '@threadlog/history';
import { Readiness } from '@threadlog/service';
import { RateLimit } from '../auth/rate-limit';
import { GatewaySettings } from '../settings';
import { Conversations } from './conversations';
import { Engines } from './engines';
import { Messages } from './messages';
import { PastEvents } from './past-events';
import { ProjectionWaiter } from './projection-waiter';

const NO_CONVERSATION = '00000000-0000-0000-0000-000000000000';

/** What every group of routes uses. */
@Global()
@Module({})
export class ConversationsModule implements OnApplicationShutdown {
  constructor(
    private readonly database: HistoryDatabase,
    readiness: Readiness,
  ) {
    readiness.require('postgres', () => database.read((db) => conversationHead(db, NO_CONVERSATION)));
  }

  static register(settings: GatewaySettings): DynamicModule {
    const providers = [
      { provide: GatewaySettings, useValue: settings },
      { provide: HistoryDatabase, useValue: new HistoryDatabase(settings.databaseUrl) },
      Conversations,
      Engines,
      Messages,
      PastEvents,
      RateLimit,
      ProjectionWaiter,
    ];
    return { module: ConversationsModule, providers, exports: providers };
  }

  onApplicationShutdown(): Promise<void> {
    return this.database.close();
  }
}
