import { threadContext } from '@threadlog/runtime';
import type { Agents, Tool } from '@threadlog/runtime';
import { argumentsOf, isObject } from '@threadlog/turn';
import { includesArguments, shownArguments } from './arguments';
import { callsIn } from './calls-made';
import type { CallMade } from './calls-made';
import type { CallPattern, Case } from './case-format';
import type { RecordedTurn } from './past-turns';
import type { TurnRun } from './turn-replay';
import type { Expectation } from './types';

const LISTS = ['calls', 'no_calls'] as const;
const MOST_NAMED = 20;

export function isLike(call: CallMade, { name, agent = call.agent, arguments: part }: CallPattern): boolean {
  const hasArguments = () => part === undefined || includesArguments(call.argumentsText, part);
  return call.name === name && call.agent === agent && hasArguments();
}

export function checkExpectations(expect: NonNullable<Case['expect']>, sides: TurnRun['sides']) {
  return LISTS.flatMap((list) =>
    expect[list].map((pattern): Expectation => {
      const stateIn = ({ calls, response }: TurnRun['sides']['after']) => {
        const isMade = calls.some((call) => isLike(call, pattern));
        if (!isMade && response === null) return 'undecided';
        return isMade === (list === 'calls') ? 'met' : 'missed';
      };
      return {
        of: list,
        ...pattern,
        arguments: pattern.arguments && shownArguments(pattern.arguments),
        state: stateIn(sides.after),
        met_before: stateIn(sides.before) === 'met',
      };
    }),
  );
}

/** A misspelt name would make a check that cannot fail. One that the recording has is no slip, even if its tool has gone. */
export async function unknownNamesIn(recorded: RecordedTurn, agents: Agents): Promise<string[]> {
  const { before, thread, ofCase } = recorded;
  const lists = {
    'expect.calls': ofCase?.expect?.calls,
    'expect.no_calls': ofCase?.expect?.no_calls,
    results: ofCase?.results,
  };
  const names = [...agents.rules.agents.keys()];
  const ofAgents = await Promise.all(
    names.map((name) => agents.get(name).tools(threadContext(before, thread))),
  );
  const ofPage = (thread.message?.client_tools ?? []).map(({ name, parameters }) => ({
    name,
    inputSchema: parameters,
  }));
  const tools = [...ofAgents.flatMap((own) => [...own.values()]), ...ofPage];
  const known = { agents: names, tools, calls: callsIn(thread, (_asker, call) => call) };
  return Object.entries(lists).flatMap(([list, patterns = []]) =>
    patterns.flatMap((pattern, index) => {
      const mistake = mistakeIn(pattern, known);
      return mistake ? `${list}.${index}: ${mistake}` : [];
    }),
  );
}

interface Known {
  agents: string[];
  tools: Pick<Tool, 'name' | 'inputSchema'>[];
  calls: CallMade[];
}

function mistakeIn({ name, agent, arguments: part = '{}' }: CallPattern, known: Known): string | undefined {
  if (agent !== undefined && !known.agents.includes(agent))
    return `the config has no agent "${agent}"; it has ${listed(known.agents)}`;
  const schemas = known.tools.filter((tool) => tool.name === name).map(({ inputSchema }) => inputSchema);
  const calls = known.calls.filter((call) => call.name === name);
  if (schemas.length + calls.length === 0)
    return `the config has no tool "${name}"; it has ${listed(known.tools.map((tool) => tool.name))}`;

  const listsItsKeys = ({ properties = {}, additionalProperties }: Tool['inputSchema']) =>
    Object.keys(properties).length > 0 && !additionalProperties;
  if (schemas.length === 0 || !schemas.every(listsItsKeys)) return undefined;
  const keys = [
    ...schemas.flatMap(({ properties = {} }) => Object.keys(properties)),
    ...calls.flatMap(({ argumentsText }) => keysIn(argumentsText)),
  ];
  const unknown = keysIn(part).find((key) => !keys.includes(key));
  return unknown && `"${name}" has no argument "${unknown}"; it has ${listed(keys)}`;
}

function keysIn(askedText: string): string[] {
  const args = argumentsOf({ askedText });
  return isObject(args) ? Object.keys(args) : [];
}

function listed(names: string[]): string {
  const all = [...new Set(names)];
  return (all.slice(0, MOST_NAMED).join(', ') || 'none') + (all.length > MOST_NAMED ? ', …' : '');
}
