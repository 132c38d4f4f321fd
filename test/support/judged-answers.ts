import { buildAgents, configSchema } from '@threadlog/runtime';
import { InMemory } from './in-memory';
import { chat, Provider } from './provider-streams';

/** An answer of Chat Completions whose text comes in pieces of this size. */
export const inPieces = (text, size, finish = 'stop') =>
  chat(
    text.match(new RegExp(`.{1,${size}}`, 'gs')).map((content) => ({ content })),
    finish,
  );

/** A fake of every provider, and engines in memory that ask it. */
export function useJudgedAnswers() {
  const provider = new Provider();
  const engines = [];
  beforeAll(() => provider.start());
  afterEach(() => Promise.all(engines.splice(0).map((engine) => engine.stop(0))));
  afterAll(() => provider.stop());

  /** An agent that has the tool `stock`, and tries each model once. It gives the function that plays a turn. */
  async function agentWith(options, engineOptions) {
    const ran = [];
    const tools = { stock: { execute: (args) => ran.push(args) }, 'files.read': { execute: () => 'Read.' } };
    const config = configSchema.parse({ agents: { default: { tools, maxRetries: 0, ...options } } });
    const world = new InMemory();
    const engine = world.engine(await buildAgents(config, '.', {}), engineOptions);
    engines.push(engine);
    let deltas = [];
    world.server.connect().bus.onDeltas('ada', (delta) => deltas.push(delta));

    return async function play(answers, { conversationId } = {}) {
      provider.prepare(...answers);
      deltas = [];
      const message = await world.play(engine, 'How much is it?', { conversationId });
      const events = await world.events(message);
      const { type, data } = events.at(-1);
      return {
        conversationId: message.conversationId,
        reply: type === 'ThreadCompleted' ? data.response : undefined,
        error: data.error,
        cut: data.finish_reason,
        step: events.findLast((event) => event.type === 'StepCompleted')?.data,
        pieces: deltas.filter(({ kind }) => kind === 'text').map(({ text }) => text),
        ran,
        requests: provider.requests,
        refusals: provider.refusals,
      };
    };
  }
  return { provider, agentWith };
}
