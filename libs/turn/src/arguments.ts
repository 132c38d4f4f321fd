import { firstInexactNumber } from './exact-numbers';
import { isSameJson, parseArguments } from './json';

export interface CallArguments {
  /** As the model wrote them. */
  askedText: string;
  /** The `arguments` of the call's last `GatePaused`, `GateResolved` or `ActionStarted` that has any. */
  laterArguments?: unknown;
}

/** What the call runs with, ran with or would have run with. Text that is not JSON stays text. */
export function argumentsOf({ askedText, laterArguments }: CallArguments): unknown {
  if (laterArguments !== undefined) return laterArguments;
  const parsed = parseArguments(askedText);
  return 'value' in parsed ? parsed.value : askedText;
}

export function haveSameArguments(a: CallArguments, b: CallArguments): boolean {
  return isSameJson(argumentsOf(a), argumentsOf(b));
}

/** The model's own spelling, unless the arguments were changed. */
export function argumentsTextOf(call: CallArguments): string {
  const { askedText, laterArguments } = call;
  const isUnchanged = laterArguments === undefined || haveSameArguments(call, { askedText });
  return isUnchanged ? askedText : JSON.stringify(laterArguments);
}

/** The same, but only if parsing it rounds a number. */
export function exactInputOf(call: CallArguments): string | undefined {
  const text = argumentsTextOf(call);
  const isRounded = 'value' in parseArguments(text) && firstInexactNumber(text, true) !== undefined;
  return isRounded ? text : undefined;
}
