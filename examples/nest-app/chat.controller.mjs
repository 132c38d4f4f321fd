import { All, Controller, Dependencies, Req, Res } from '@nestjs/common';
import { ThreadlogService } from 'threadlog/nest';

/** There are no passwords here. In a product, your own sign-in says who is calling. */
const USERS = new Map([
  ['ada', { user: 'ada', tenant: 'acme' }],
  ['bob', { user: 'bob', tenant: 'globex' }],
]);

export class ChatController {
  constructor(threadlog) {
    this.threadlog = threadlog;
  }

  /** A message goes to /api/chat. Below it are a chat's messages, and the stream that a reloaded page resumes. */
  chat(request, reply) {
    // For anyone else `as` is undefined, which is a 401.
    const as = USERS.get(request.headers['x-user']);
    return this.threadlog.handle(request, reply, { as, prefix: '/api/chat', path: '/api/ai-sdk/chat' });
  }
}

const handler = Object.getOwnPropertyDescriptor(ChatController.prototype, 'chat');
Req()(ChatController.prototype, 'chat', 0);
Res()(ChatController.prototype, 'chat', 1);
All(['/', '*'])(ChatController.prototype, 'chat', handler);
Dependencies(ThreadlogService)(ChatController);
Controller('api/chat')(ChatController);
