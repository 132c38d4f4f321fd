import { buildAgents, configSchema } from '@threadlog/runtime';
import { InMemory } from './in-memory';
import { Provider } from './provider-streams';

/** A fake of every provider, and engines on an in-memory log. Hosts under `.test` reach the fake as their proxy. */
export function useOneModel() {
  const provider = new Provider();
  const built = [];
  beforeAll(() => provider.start());
  afterAll(() => provider.stop());
  afterEach(async () => {
    provider.respond = undefined;
    await Promise.all(built.splice(0).map((agents) => agents.close()));
  });

  async function build(agents) {
    const variables = { HTTP_PROXY: provider.url, NO_PROXY: '127.0.0.1' };
    built.push(await buildAgents(configSchema.parse({ agents }), '.', variables));
    return built.at(-1);
  }

  /** Gives a function that plays the next turn of one conversation, with these answers. */
  async function chatWith(agent) {
    const memory = new InMemory();
    const engine = memory.engine(await build({ default: agent }));
    const conversationId = await memory.newConversation();
    return async (answers, { content = 'Hi', ...fields } = {}) => {
      provider.prepare(...answers);
      const message = await memory.play(engine, content, { conversationId, ...fields });
      const events = (await memory.events(message)).filter(({ turnid }) => turnid === message.messageId);
      const steps = events.filter(({ type }) => type === 'StepCompleted').map(({ data }) => data);
      const { requests, refusals } = provider;
      return { events, steps, end: events.at(-1).data, requests, refusals, body: requests.at(-1)?.body };
    };
  }

  const play = async (agent, ...answers) => (await chatWith(agent))(answers);
  return { provider, build, chatWith, play };
}
