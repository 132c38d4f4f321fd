import { Logger } from '@nestjs/common';
import { defineConfig, PublicError } from 'threadlog';

const ID_NUMBER = /\b\d{3}-\d{2}-\d{4}\b/g;
const logger = new Logger('Hooks');

function masked(text, hook) {
  logger.log(`${hook}: ${text.match(ID_NUMBER)?.length ?? 0} masked`);
  return text.replace(ID_NUMBER, '[ID]');
}

const hooks = {
  onMessage: ({ content }) => ({ content: masked(content, 'onMessage') }),
  onCall({ arguments: { order } }) {
    const isOrderNumber = /^\d+$/.test(order);
    logger.log(`onCall: ${isOrderNumber ? 'allowed' : 'denied'}`);
    return isOrderNumber ? undefined : { deny: 'An order number has only digits.' };
  },
  onResult: ({ output }) => ({ output: masked(output, 'onResult') }),
  onReply: ({ text }) => ({ text: masked(text, 'onReply') }),
};

/** `orders` and `tenants` are injected by Nest. */
export const configWith = (orders, tenants) =>
  defineConfig({
    agents: {
      default: {
        model: (ctx) => tenants.modelOf(ctx.tenant),
        instructions: 'You tell customers where their orders are.',
        hooks,
        tools: {
          find_order: {
            description: 'Find an order by its number',
            parameters: { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] },
            idempotent: true,
            execute({ order }, ctx) {
              const found = orders.find(ctx.tenant, order);
              if (!found) throw new PublicError('There is no such order.');
              return found;
            },
          },
        },
      },
    },
  });
