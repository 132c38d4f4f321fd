import { endsThread } from '@threadlog/events';
import { behindProxy, everyServer, SERVERS, useModels } from '../support/models';
import { answerIn } from '../support/provider-streams';
import { until } from '../support/until';

const after = (server, places) => SERVERS[(SERVERS.indexOf(server) + places) % SERVERS.length];

const { provider, stack } = useModels((url) => {
  const agents = Object.entries(everyServer(url)).flatMap(([name, model]) => [
    [name, { model, maxRetries: 0, handoffs: [`bare_${after(name, 1)}`] }],
    [`bare_${name}`, { model, maxRetries: 0 }],
  ]);
  return `export default { agents: ${JSON.stringify(Object.fromEntries(agents))} };`;
}, behindProxy);

test.each(SERVERS)(
  '%s hands over to an agent with another server and no tools, between steers',
  async (agent) => {
    const thread_id = await stack.newThread();
    const steer = (content) => stack.ok('POST', '/api/chat/send', { thread_id, content, mode: 'steer' });
    const transfer = { call: { id: 'abcdefghi', name: `transfer_to_bare_${after(agent, 1)}` } };
    const steps = [
      { steer: 'Skip the EU.', blocks: [{ text: 'Starting.' }] },
      { blocks: [{ thinking: 'Not mine.' }, transfer] },
      { steer: 'And Asia.', blocks: [{ text: 'Done.' }] },
      { blocks: [{ text: 'Fine.' }] },
    ];
    // Half of the agents get the second steer straight after a result.
    if (SERVERS.indexOf(agent) % 2) steps.splice(1, 2, { ...steps[1], steer: 'And Asia.' });
    provider.respond = async ({ api }) => {
      const step = steps.shift();
      if (step.steer) await steer(step.steer);
      return answerIn(api, step);
    };
    await stack.ok('POST', '/api/chat/send', { thread_id, agent, content: 'Deploy.' });
    const { data } = await until(async () => (await stack.events(thread_id)).find(endsThread));

    expect([provider.refusals.map(({ body }) => body), data.response]).toEqual([[], 'Fine.']);
    expect(JSON.stringify(provider.requests.at(-1).body)).toMatch(/Deploy\..*Skip the EU\..*And Asia\./);
  },
);
