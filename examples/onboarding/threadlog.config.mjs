import { charge, mail, openRegion, reserve } from './services.mjs';
import { scriptedModel } from './scripted-model.mjs';

const object = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });

export default {
  agents: {
    default: {
      // A real one goes here, such as { provider: 'anthropic', name: 'claude-sonnet-4-6' }.
      model: scriptedModel,
      instructions: 'You onboard an account, and then open the regions US, EU and APAC for it.',
      tools: {
        onboard: {
          description: 'Reserves a plan for an account, charges it, and two days later mails the invoice',
          parameters: object({ account: { type: 'string' } }),
          durable: true,
          async execute({ account }, ctx) {
            const hold = await ctx.step('reserve', () => reserve(account));
            ctx.progress({ done: 1, of: 3 });
            await ctx.step('charge', ({ idempotencyKey }) => charge(hold, idempotencyKey), {
              idempotent: true,
            });
            ctx.progress({ done: 2, of: 3 });
            await ctx.sleep(process.env.ONBOARDING_WAIT ?? '2d');
            const data = `hold,usd\n${hold.id},${hold.usd}\n`;
            await ctx.attach({ filename: 'invoice.csv', mediaType: 'text/csv', data });
            return ctx.step('mail', () => mail(account));
          },
        },
        open_region: {
          description: 'Opens a region for the account',
          parameters: object({ region: { type: 'string' } }),
          execute: ({ region }) => openRegion(region),
        },
      },
    },
  },
};
