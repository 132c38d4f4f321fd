import type { LoggedEvent } from '@threadlog/api/client';
import { argumentsTextOf, firstInexactNumber } from '@threadlog/turn';
import { jsonText } from '../ui/format';

type Event = LoggedEvent['event'];

/** An event as JSON. Its `arguments` are parsed values, so their long numbers come from the step that asked. */
export function eventText(event: Event, itsTurn: LoggedEvent[]): string {
  const { data } = event;
  if (!('arguments' in data) || data.arguments === undefined) return jsonText(event);
  const askedText = itsTurn
    .flatMap(({ event: other }) => (other.type === 'StepCompleted' ? other.data.calls : []))
    .find(({ call_id }) => call_id === data.call_id)?.arguments_text;
  if (askedText === undefined || firstInexactNumber(askedText) === undefined) return jsonText(event);
  const exact = argumentsTextOf({ askedText, laterArguments: data.arguments });
  return withField(event, 'data', withField(data, 'arguments', exact));
}

function withField(object: object, name: string, json: string): string {
  const fields = Object.entries(object).map(
    ([key, value]) => `${jsonText(key)}:${key === name ? json : jsonText(value)}`,
  );
  return `{${fields.join(',')}}`;
}
