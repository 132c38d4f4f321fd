import type { RequestedCall } from '@threadlog/events';
import { isLike } from './expectations';
import type { RecordedTurn } from './past-turns';
import type { Asker, FindTool } from './read-calls';
import type { Twin } from './recorded-result';

/** What can answer a call that the recording cannot, so that the turn goes on. */
export class OffRecord {
  constructor(
    private readonly recorded: RecordedTurn,
    private readonly settings: { runsReadOnly?: boolean; isJudged?: boolean },
    private readonly findTool: FindTool,
  ) {}

  get mayAnswer(): boolean {
    return Boolean(this.settings.runsReadOnly) || this.recorded.ofCase?.results !== undefined;
  }

  /** If nothing reads the reply, going on after a call was left out would only cost. */
  get wantsReply(): boolean {
    return this.mayAnswer || Boolean(this.settings.isJudged) || this.recorded.ofCase?.expect !== undefined;
  }

  isMember(asker: Asker, { action_name }: RequestedCall): boolean {
    const tool = this.findTool(asker, action_name);
    return tool !== undefined && !tool.execute;
  }

  /** From the case's `results`. */
  givenResult(asker: Asker, call: RequestedCall): Twin | undefined {
    const made = { agent: asker.agent, name: call.action_name, argumentsText: call.arguments_text };
    const given = this.recorded.ofCase?.results?.find((pattern) => isLike(made, pattern));
    if (!given) return undefined;
    if (given.error !== undefined) return { result: { reason: 'error', error: given.error } };
    return { result: { output: given.result ?? '' }, handoff: this.findTool(asker, made.name)?.handoff?.to };
  }

  /** The engine's own search for tools reads nothing but the config. */
  mayRun(asker: Asker, { action_name, searches_tools }: RequestedCall): boolean {
    return Boolean(
      this.settings.runsReadOnly && (searches_tools ?? this.findTool(asker, action_name)?.readOnly),
    );
  }
}
