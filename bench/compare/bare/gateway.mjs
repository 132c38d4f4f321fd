// Two routes in Nest, with no sign-in, checks or headers.
import 'reflect-metadata';
import { randomUUID } from 'node:crypto';
import { Body, Controller, Get, Module, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { append, STARTED } from './append.mjs';

export async function start(log) {
  class Routes {
    ready() {}

    send(body) {
      return log.bus.command(body, 10_000, 'bare');
    }

    async create() {
      const conversation = { id: randomUUID(), version: 0, cursor: 0 };
      await append(log, conversation, STARTED);
      await log.state.put('active', conversation.id);
      return conversation;
    }
  }
  const routes = {
    ready: Get('/readyz'),
    send: Post('/api/chat/send'),
    create: Post('/api/chat/thread/new'),
  };
  for (const [name, route] of Object.entries(routes))
    route(Routes.prototype, name, Object.getOwnPropertyDescriptor(Routes.prototype, name));
  Body()(Routes.prototype, 'send', 0);
  Controller()(Routes);
  class Gateway {}
  Module({ controllers: [Routes] })(Gateway);

  const adapter = new FastifyAdapter();
  const app = await NestFactory.create(Gateway, adapter, { logger: false, bodyParser: false });
  // A new conversation is asked for with no body.
  adapter.getInstance().removeAllContentTypeParsers();
  adapter
    .getInstance()
    .addContentTypeParser('*', { parseAs: 'string' }, (_request, text, done) =>
      done(null, JSON.parse(text || '{}')),
    );
  await app.listen(0, '127.0.0.1');
  return app.getUrl();
}
