export const SLEEP_MS = 1500;

/** For `configSource`. Each step of `onboard` runs one of the plain tools, so the World counts its effect. */
export const CONFIG = {
  agents: { default: { handoffs: ['billing'] }, billing: {} },
  tools: {
    pay: {},
    lookup: { idempotent: true },
    refund: { approval: true },
    ask: { wait: 'client' },
    job: { wait: 'callback' },
  },
  extra: `
    for (const { tools } of Object.values(config.agents))
      tools.onboard = {
        durable: true,
        async execute({ effect }, context) {
          const step = (step, name, more) =>
            context.step(step, () => tools[name].execute({ effect, step, ...more }, context), {
              idempotent: name === 'lookup',
            });
          const [receipt] = await Promise.all([step('reserve', 'pay'), step('check', 'lookup')]);
          await context.sleep(${SLEEP_MS});
          return step('mail', 'pay', { receipt });
        },
      };
  `,
};
