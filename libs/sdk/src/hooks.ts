import type { ThreadContext } from './tool-config';

/** It returns nothing to let things pass. */
type Hook<Input, Verdict> = (
  input: Input,
  context: ThreadContext,
) => Verdict | void | Promise<Verdict | void>;

type Arguments = Record<string, unknown>;

export interface HookedFile {
  filename?: string;
  mediaType: string;
  bytes: number;
}

/** Each verdict is stored with what it decided. A hook that throws, times out or returns anything else lets nothing pass. */
export interface Hooks {
  /** Before anything is stored. `block` is the turn's reply, and the message is then not kept unless `content` is given too. */
  onMessage?: Hook<{ content: string; files: HookedFile[] }, { content?: string; block?: string }>;
  /** For a call whose arguments fit its tool, before any gate, and again for an approver's edit. */
  onCall?: Hook<{ name: string; arguments: Arguments }, { arguments?: Arguments; deny?: string }>;
  /** Before the log and the model. With `isError`, `output` is the error's text. */
  onResult?: Hook<
    { name: string; arguments: Arguments; output: string; isError: boolean },
    { output?: unknown }
  >;
  /** Before any of the text is streamed or stored. Without `isFinal`, it is a remark beside calls. */
  onReply?: Hook<{ text: string; isFinal: boolean }, { text?: string; retry?: string }>;
}
