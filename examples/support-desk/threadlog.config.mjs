import { scriptedModel } from './scripted-model.mjs';

const { DESK_URL, THREADLOG_URL } = process.env;

const object = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });

async function tellShop(path, body, { idempotencyKey, signal }) {
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${process.env.SHOP_KEY}` };
  const response = await fetch(DESK_URL + path, {
    method: 'POST',
    headers,
    body: JSON.stringify({ ...body, idempotencyKey }),
    signal,
  });
  if (!response.ok) throw new Error(`The shop answered ${response.status}.`);
  return response.json();
}

export default {
  agents: {
    default: {
      // A real one goes here, such as { provider: 'anthropic', name: 'claude-sonnet-4-6' }.
      model: scriptedModel,
      instructions:
        'You handle damaged goods. Ask for a photo, and file it as soon as it comes. Ask for the order, refund it, and then book a pickup.',
      tools: {
        ask_customer: {
          description: 'Asks the customer a question',
          parameters: object({ question: { type: 'string' } }),
          wait: 'client',
        },
        // An approver cannot read the conversation's files, so the shop gets a copy to show them.
        file_photo: {
          description: "Files the photo of the customer's last message, for the supervisor",
          parameters: object({}),
          idempotent: true,
          async execute(_, context) {
            const photo = context.files.find(({ mediaType }) => mediaType.startsWith('image/'));
            if (!photo) throw new Error('The message has no photo.');
            const url = `data:${photo.mediaType};base64,${Buffer.from(await photo.read()).toString('base64')}`;
            return tellShop(`/shop/photos/${context.conversationId}`, { url }, context);
          },
        },
        refund: {
          description: 'Refunds an order',
          parameters: object({ order: { type: 'string' }, usd: { type: 'number' } }),
          approvers: ['supervisor'],
          execute: (args, context) =>
            tellShop('/shop/refunds', { ...args, customer: context.userId }, context),
        },
        book_pickup: {
          description: 'Has the warehouse book a courier',
          parameters: object({ order: { type: 'string' } }),
          wait: 'callback',
          execute: ({ order }, context) =>
            tellShop(
              '/shop/pickups',
              { order, callbackUrl: `${THREADLOG_URL}/api/callbacks/${context.callbackToken}` },
              context,
            ),
        },
      },
    },
  },
};
