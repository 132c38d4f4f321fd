// One NestJS process with Threadlog inside it. It needs no key, and starts local servers unless NATS_URL and
// DATABASE_URL name others.
//   npm run example:nest-app
import { Logger, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ThreadlogModule } from 'threadlog/nest';
import { configWith } from './agent.mjs';
import { ChatController } from './chat.controller.mjs';
import { Orders } from './orders.mjs';
import { Tenants } from './tenants.mjs';

class ShopModule {}
class AppModule {}

// In TypeScript these are decorators. They are called here so that the example needs no compiler.
Module({ providers: [Orders, Tenants], exports: [Orders, Tenants] })(ShopModule);
Module({
  imports: [
    ThreadlogModule.forRootAsync({
      imports: [ShopModule],
      inject: [Orders, Tenants],
      useFactory: (orders, tenants) => ({ config: configWith(orders, tenants) }),
    }),
  ],
  controllers: [ChatController],
})(AppModule);

const app = await NestFactory.create(AppModule, new FastifyAdapter());
await app.enableShutdownHooks().listen(process.env.PORT ?? 3000, '127.0.0.1');
const url = `${await app.getUrl()}/api/chat`;
const message = {
  id: 'm1',
  role: 'user',
  parts: [{ type: 'text', text: 'I am 078-05-1120. Where is order 7?' }],
};
new Logger('App').log(`useChat's route is ${url} . Try it as ada, of acme, or as bob, of globex:

  curl ${url} -H 'x-user: ada' -H 'content-type: application/json' -d '${JSON.stringify({ id: 'c1', messages: [message] })}'
`);
