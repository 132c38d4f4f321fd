import { mapValues } from 'es-toolkit/object';
import { buildAgents, builtIn, configSchema } from '@threadlog/runtime';

/** Checks a config whose models the test puts in afterwards. */
export function checkedWithoutModels({ agents, ...settings }) {
  const standIn = { model: { provider: 'anthropic', name: 'stand-in' }, fallbackModels: [] };
  return configSchema.parse({
    ...settings,
    agents: mapValues(agents, (agent) => ({ ...agent, ...standIn })),
  });
}

/**
 * Agents whose model is `answer`, which gets each request and gives a text, a list of `{id, name, args}` or a whole answer.
 * Limits on the context hold only with `isScripted: false`.
 */
export function scriptedAgents(answer, { agents = { default: {} }, isScripted = true, ...settings } = {}) {
  const complete = async (request) => {
    const step = await answer(request);
    if (step.bills) return step;
    const asked = typeof step === 'string' ? [] : step;
    const calls = asked.map(({ id, name, args }) => ({
      id,
      action_name: name,
      arguments_text: JSON.stringify(args),
    }));
    return { text: typeof step === 'string' ? step : '', reasoning: [], calls, bills: [] };
  };
  const model = builtIn({ provider: 'test', name: 'scripted', isScripted, complete, mediaTypes: ['text/*'] });
  const config = checkedWithoutModels({ agents, ...settings });
  for (const agent of Object.values(config.agents)) Object.assign(agent, { model, fallbackModels: [] });
  return buildAgents(config, '.', {});
}
