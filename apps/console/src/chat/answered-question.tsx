import { MessageCircleQuestion } from 'lucide-react';
import type { CallState } from '@threadlog/api/client';
import { isObject, parseJson } from '@threadlog/turn';
import { inputTextOf } from '../tools/call-details';
import { Fold } from '../ui/fold';
import { JsonView } from '../ui/json-view';
import { Said } from './said';

/** A question and its answer, as two lines of the conversation. Nothing for any other call. */
export function AnsweredQuestion({ call }: { call: CallState }) {
  const { answered_by, agent_id, tool_name, output_result, output_truncated, error_message } = call;
  if (answered_by === undefined) return null;
  const words = onlyTextOf(call.input_params);
  const answer = output_result ?? error_message ?? '';
  const isData = parseJson(answer) instanceof Object;
  return (
    <section className="turn" role="group" aria-label={`Question from ${tool_name}`}>
      <div className="reply">
        <p className="aside speaker">
          <MessageCircleQuestion /> {agent_id} asked
        </p>
        {words === undefined ? (
          <JsonView label="Question" text={inputTextOf(call)} />
        ) : (
          <Fold text={words}>
            <p className="verbatim" dir="auto">
              {words}
            </p>
          </Fold>
        )}
      </div>
      {isData ? <JsonView label="Answer" text={answer} /> : <Said text={answer} />}
      <p className={`fine joined ${isData || answer === '' ? 'apart' : ''}`}>
        {call.status === 'failed' ? 'Declined' : 'Answered'} by <bdi>{answered_by}</bdi>
        {output_truncated && '. The tool call has the rest.'}
      </p>
    </section>
  );
}

/** The text of arguments such as `{"question": "Which order?"}`, which hold nothing else. */
function onlyTextOf(input: unknown): string | undefined {
  const [first, ...others] = isObject(input) ? Object.values(input) : [];
  return typeof first === 'string' && others.length === 0 ? first : undefined;
}
