import { readTranscripts } from '@threadlog/transcripts';
import type { Transcript, TranscriptStep } from '@threadlog/transcripts';
import type { CheckedModel } from './options';
import { currentTurn } from '../core/messages';
import type { Message } from '../core/messages';
import { fromJsonSchema } from '../tools/argument-schema';
import type { Tool } from '../tools/tool';
import type { Model, ModelAnswer } from './model';

type Recording = { user: string; steps: TranscriptStep[] }[];
type RecordedConfig = Extract<CheckedModel, { provider: 'recorded' }>;

const ANY_OBJECT = fromJsonSchema({ type: 'object' });
/** The files that have been read, since many agents may each play one conversation of the same file. */
export type RecordingFiles = Map<string, Promise<Recording[]>>;

/** Plays a transcript. Its place is found from the conversation so far, so it goes on after a restart. */
export async function recordedModel(config: RecordedConfig, files: RecordingFiles): Promise<Model> {
  const { file, conversation, messagesPath, name = 'recorded' } = config;
  const key = JSON.stringify([file, messagesPath]);
  const loading = files.get(key) ?? readRecordings(file, messagesPath);
  files.set(key, loading);
  const all = await loading;
  const recordings = conversation === undefined ? all : all.slice(conversation, conversation + 1);
  if (recordings.length === 0)
    throw new Error(`conversation is ${conversation}, but ${file} has only ${all.length}.`);

  const calls = recordings.flat().flatMap((turn) => turn.steps.flatMap((step) => step.calls));
  return {
    provider: 'recorded',
    name,
    isScripted: true,
    tools: [...new Set(calls.map((call) => call.name))].map((tool) => recordedTool(tool, recordings)),
    complete({ messages, onDelta }) {
      const { steps, played } = locate(recordings, messages);
      const answer = answerOf(steps[played]);
      onDelta('text', answer.text);
      return Promise.resolve(answer);
    },
  };
}

async function readRecordings(file: string, messagesPath?: string): Promise<Recording[]> {
  const recordings: Recording[] = [];
  for await (const record of readTranscripts(file, { messagesPath })) {
    if ('problem' in record) throw new Error(`${file}:${record.line}: ${record.problem}`);
    recordings.push(playable(record.transcript));
  }
  return recordings;
}

/** A message with no reply cannot be played, and a reply with no calls would end its turn, so it joins the next. */
function playable({ turns }: Transcript): Recording {
  return turns
    .filter((turn) => turn.steps.length > 0)
    .map(({ user, steps }) => ({
      user,
      steps: steps.reduce<TranscriptStep[]>((joined, step) => {
        const last = joined.at(-1);
        if (!last || last.calls.length > 0) return [...joined, step];
        return [
          ...joined.slice(0, -1),
          { ...step, text: [last.text, step.text].filter(Boolean).join('\n\n') },
        ];
      }, []),
    }));
}

function locate(recordings: Recording[], messages: Message[]) {
  const said = messages.flatMap((message) =>
    message.role === 'user' && !message.isSteer && !message.isNotes ? [message.text] : [],
  );
  const recording = recordings.find((turns) => said.every((text, index) => turns[index]?.user === text));
  const turn = recording?.[said.length - 1];
  if (!turn) throw new Error(`the recording has no conversation with these ${said.length} user messages.`);
  const replies = currentTurn(messages).filter((message) => message.role === 'assistant');
  return { steps: turn.steps, played: replies.length, lastReply: replies.at(-1) };
}

/** Where the recording ends on a tool's result, the turn completes with no text. */
function answerOf(step: TranscriptStep | undefined): ModelAnswer {
  return {
    text: step?.text ?? '',
    reasoning: step?.reasoning.map(({ text }) => ({ text })) ?? [],
    calls:
      step?.calls.map((call) => ({
        id: call.id,
        action_name: call.name,
        arguments_text: call.argumentsText,
      })) ?? [],
    bills: [],
  };
}

function recordedTool(name: string, recordings: Recording[]): Tool {
  return {
    name,
    description: 'Plays a recorded result.',
    ...ANY_OBJECT,
    idempotent: true,
    isVerbatim: true,
    // A recording plays to its end, whatever it repeats.
    polled: true,
    timeoutMs: 60_000,
    needsApproval: () => Promise.resolve(false),
    execute(_input, invocation) {
      const { steps, played, lastReply } = locate(recordings, invocation.messages());
      const index = lastReply?.calls.findIndex((call) => call.call_id === invocation.context.callId) ?? -1;
      const result = steps[played - 1]?.calls[index]?.result;
      if (result && !result.isError) return Promise.resolve(result.text);
      return Promise.reject(new Error(result?.text ?? 'The recording has no result for this call.'));
    },
  };
}
