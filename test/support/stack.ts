import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { omitBy } from 'es-toolkit/object';
import { Tokens } from '../../libs/service/src/tokens';
import { CliProcess } from './cli';
import { canHostCommand, hostCommand, HostedService, needsOwnProcess } from './hosted';
import { Storage } from './storage';
import { PATIENCE_MS, until } from './until';
import { configSource, World } from './world';

export const TOKEN = 'test-admin-token';

export const scratchDir = () => mkdtempSync(join(tmpdir(), 'threadlog-test-'));

/** The gateway says so only after it has waited 2 s itself. */
const isBehind = ({ status, body }) => status === 503 && /history is behind the log/.test(body);

/** The built services on real servers, with a World as model and tools. */
export class Stack {
  processes = [];

  /**
   * `config` is for `configSource`, or a function from the World's URL to a module's source.
   * `apart` names the services that need a process of their own.
   */
  async start({
    config = {},
    services = ['engine', 'projector', 'gateway'],
    apart = [],
    servers,
    replicas,
    env,
    logSettings,
  } = {}) {
    this.apart = apart;
    this.dir = scratchDir();
    this.world = await new World().start();
    this.storage = await Storage.create(servers, replicas, logSettings);
    this.env = { ...this.storage.env, PORT: '0', THREADLOG_TOKEN: TOKEN, ...env };
    this.writeConfig(config);
    await Promise.all(services.map((name) => this.run(name)));
    // A projector listens before it has made the tables, and lists are refused until then.
    if (this.gateway && this.projector) await until(() => this.gateway.isReady());
    return this;
  }

  writeConfig(config) {
    const source =
      typeof config === 'function' ? config(this.world.url) : configSource(this.world.url, config);
    writeFileSync(join(this.dir, 'threadlog.config.mjs'), source);
  }

  async stop() {
    await Promise.all(this.processes.map((process) => process.stop()));
    this.world?.stop();
    await this.storage?.destroy();
    if (this.dir) rmSync(this.dir, { recursive: true, force: true });
  }

  spawn(args, env) {
    const process = new CliProcess(args, {
      cwd: this.dir,
      env: { ...this.env, THREADLOG_URL: this.gateway?.url, ...env },
    });
    this.processes.push(process);
    return process;
  }

  /** Starts a service, which also becomes `stack.engine`, `stack.projector` or `stack.gateway`. */
  async run(name, env) {
    this[name] = await this.launch(name, env);
    return this[name];
  }

  launch(name, env) {
    const all = { ...this.env, ...env };
    if (this.apart.includes(name) || needsOwnProcess(all)) return this.spawn([name], env).listening();
    const service = new HostedService(this.dir);
    this.processes.push(service);
    return service.start(name, all);
  }

  cli(args, env) {
    const all = { ...this.env, THREADLOG_URL: this.gateway?.url, ...env };
    const given = omitBy(all, (value) => value === undefined);
    return canHostCommand(args, given) ? hostCommand(args, given, this.dir) : this.spawn(args, env).exited;
  }

  get log() {
    return this.storage.log;
  }

  sql(text, values) {
    return this.storage.sql(text, values);
  }

  async http(method, path, body, { headers, token = TOKEN, gateway = this.gateway } = {}) {
    const response = await fetch(gateway.url + path, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const isJson = response.headers.get('content-type')?.includes('json');
    return {
      status: response.status,
      headers: response.headers,
      body: await (isJson ? response.json() : response.text()),
    };
  }

  /** The body of an answer that must be a success. A read waits for a projector that is behind, however slow. */
  async ok(method, path, body, options) {
    const deadline = Date.now() + PATIENCE_MS;
    let answer;
    do answer = await this.http(method, path, body, options);
    while (method === 'GET' && isBehind(answer) && Date.now() < deadline);
    if (answer.status >= 300) throw new Error(`${method} ${path}: ${answer.status} ${answer.body}`);
    return answer.body;
  }

  /** The options that make a request as a new user. */
  async user(name) {
    return { token: (await new Tokens(this.log).create(name, false)).token };
  }

  /** The same stack, with every request made as this caller: `{token, headers}`. */
  as(caller) {
    const http = (method, path, body, options) => this.http(method, path, body, { ...caller, ...options });
    return Object.assign(Object.create(this), caller, { http });
  }

  /** The stack as a trusted backend that acts for a customer. It sends only the headers that are given. */
  actingFor(user, { tenant, roles, context } = {}) {
    const given = Object.entries({ user, tenant, roles, context: JSON.stringify(context) }).filter(
      ([, value]) => value !== undefined,
    );
    return this.as({
      token: TOKEN,
      headers: Object.fromEntries(given.map(([name, value]) => [`threadlog-${name}`, value])),
    });
  }

  async newThread(options) {
    return (await this.ok('POST', '/api/chat/thread/new', undefined, options)).id;
  }

  /** Sends a message that the model answers with `steps`. */
  async send(steps, { thread, prompt, ...fields } = {}) {
    thread ??= await this.newThread();
    prompt = this.world.script(steps, prompt);
    const { message_id } = await this.ok('POST', '/api/chat/send', {
      thread_id: thread,
      content: prompt,
      ...fields,
    });
    return { thread, prompt, turnId: message_id };
  }

  history(thread, query = '') {
    return this.ok('GET', `/api/chat/history?thread_id=${thread}${query}`);
  }

  /** The conversation's turns, once none is Processing. */
  settled(thread) {
    return until(async () => {
      const { turns } = await this.history(thread, '&limit=1000');
      return turns.every(({ state }) => state !== 'Processing') && turns;
    });
  }

  /** Sends, and waits for the turn to end. */
  async play(steps, options) {
    const sent = await this.send(steps, options);
    return { ...sent, turn: (await this.settled(sent.thread)).at(-1) };
  }

  openGates(thread, count = 1) {
    return until(async () => {
      const { items } = await this.ok('GET', `/api/gates?thread_id=${thread}`);
      return items.length === count && items;
    });
  }

  resolve({ request_id }, resolution, fields) {
    return this.http('POST', '/api/chat/gate/resolve', { request_id, resolution, ...fields });
  }

  /** The calls that wait for a result, as the state route has them, once there are so many. */
  waitingCalls(thread, count = 1) {
    return until(async () => {
      const { turns } = await this.ok('GET', `/api/conversations/${thread}/state`);
      const calls = turns.flatMap(({ executions }) => executions.filter(({ wait }) => wait));
      return calls.length === count && calls;
    });
  }

  answer(thread, callId, result) {
    return this.http(
      'POST',
      `/api/conversations/${thread}/calls/${encodeURIComponent(callId)}/result`,
      result,
    );
  }

  /** As the job that a run of a tool started. */
  callBack({ callbackToken }, result) {
    return this.http('POST', `/api/callbacks/${callbackToken}`, result, { token: null, headers: {} });
  }

  async events(thread, type) {
    return (await this.log.read(thread))
      .map(({ event }) => event)
      .filter((event) => !type || event.type === type);
  }

  /** Waits for the conversation's first event of a type. */
  eventOf(thread, type) {
    return until(async () => (await this.events(thread, type))[0]);
  }

  rows(thread) {
    return this.sql(
      'SELECT role, content FROM conversation_messages WHERE conversation_id = $1 ORDER BY created_at',
      [thread],
    );
  }

  /** The `calls` of each tool_calls row. */
  async storedCalls(thread) {
    return (await this.rows(thread))
      .filter(({ role }) => role === 'tool_calls')
      .map(({ content }) => JSON.parse(content).calls);
  }
}

/** One stack for the whole suite. */
export function useStack(options) {
  const stack = new Stack();
  beforeAll(() => stack.start(options));
  afterAll(() => stack.stop());
  return stack;
}

/** A stack of its own for one test, stopped however the test ends. */
export async function withStack(options, work, stack = new Stack()) {
  try {
    await work(await stack.start(options));
  } finally {
    await stack.stop();
  }
}
