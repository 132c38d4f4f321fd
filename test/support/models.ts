import { Provider } from './provider-streams';
import { useStack } from './stack';

/** A fake of every provider, and a stack whose config is `source(url)`. */
export function useModels(source, env = () => ({})) {
  const provider = new Provider();
  const options = { config: () => source(provider.url) };
  beforeAll(async () => {
    await provider.start();
    options.env = { THREADLOG_RATE_LIMIT: '0', ...env(provider.url) };
  });
  afterAll(() => provider.stop());
  const stack = useStack(options);
  beforeEach(() => {
    provider.prepare();
    Object.assign(provider, { respond: undefined, window: undefined, filter: undefined });
    Object.assign(provider, { cannotStream: false, refusesStreamOptions: false });
  });

  /** Sends a message, and gives its turn with its events' data by type, and the requests that it took. */
  async function play(agent, { thread, prompt, answers = [] } = {}) {
    provider.prepare(...answers);
    const played = await stack.play([], { agent, thread, prompt });
    const events = (await stack.events(played.thread)).filter(({ turnid }) => turnid === played.turnId);
    const dataOf = (type) => events.filter((event) => event.type === type).map(({ data }) => data);
    const { requests, refusals } = provider;
    return { ...played, dataOf, requests, refusals, failure: dataOf('ThreadFailed')[0] };
  }
  return { provider, stack, play };
}

/**
 * By name, a model on each kind of server. Its own name or its host says which rules it has.
 * The hosts are reserved names, which are reached only with the fake as HTTP_PROXY.
 */
export function everyServer(url) {
  const native = (provider, name, more) => ({
    provider,
    name,
    baseURL: url,
    apiKey: 'a-key-for-tests',
    ...more,
  });
  const chat = (flavour, name, host = url) => ({
    provider: 'openai-compatible',
    name,
    baseURL: `${host}/${flavour}/v1`,
  });
  const thinking = { providerOptions: { anthropic: { thinking: { type: 'enabled', budgetTokens: 1024 } } } };
  return {
    anthropic: native('anthropic', 'claude-sonnet-4-6', thinking),
    responses: native('openai', 'gpt-5'),
    google: native('google', 'gemini-3-pro-preview'),
    generic: chat('generic', 'house-model'),
    openai: { ...chat('openai', 'gpt-4o'), rules: 'openai' },
    mistral: chat('mistral', 'mistral-large-latest'),
    gemma: chat('gemma', 'google/gemma-3-27b-it'),
    deepseek: chat('deepseek', 'deepseek-reasoner'),
    groq: chat('groq', 'moonshotai/kimi-k2-instruct', 'http://groq.test'),
    cerebras: chat('cerebras', 'gpt-oss-120b', 'http://cerebras.test'),
    openrouter: chat('openrouter', 'mistralai/devstral-medium'),
    gemini: chat('gemini', 'gemini-3-flash-preview'),
    moonshot: chat('moonshot', 'kimi-k2-thinking'),
  };
}

export const SERVERS = Object.keys(everyServer(''));

export const behindProxy = (url) => ({ HTTP_PROXY: url, NO_PROXY: '127.0.0.1' });
