import { Download } from 'lucide-react';
import type { CallState } from '@threadlog/api/client';
import { Files } from '../chat/files';
import { Verdict } from '../chat/verdict';
import { useAction } from '../health/use-action';
import { useSession } from '../shell/session';
import { Button } from '../ui/button';
import { download } from '../ui/download';
import { jsonText } from '../ui/format';
import { JsonView } from '../ui/json-view';
import { Problem } from '../ui/states';
import { ToolSteps } from './tool-steps';

interface Props {
  call: Pick<
    CallState,
    | 'id'
    | 'input_params'
    | 'input_text'
    | 'on_call'
    | 'on_result'
    | 'output_result'
    | 'output_truncated'
    | 'error_message'
    | 'files'
    | 'decision'
    | 'steps'
  >;
  conversationId: string;
  hasArguments?: boolean;
}

export const inputTextOf = (call: Pick<CallState, 'input_params' | 'input_text'>) =>
  call.input_text ?? jsonText(call.input_params);

export function CallDetails({ call, conversationId, hasArguments = true }: Props) {
  const { output_result, output_truncated, error_message, files, decision, steps } = call;
  const asked = decision?.asked_parameters;
  return (
    <div className="stack">
      <Verdict hook="onCall" verdict={call.on_call} />
      <Verdict hook="onResult" verdict={call.on_result} />
      {steps && <ToolSteps steps={steps} />}
      <div className="pair">
        {asked !== undefined && <JsonView label="Asked for" text={asked} />}
        {hasArguments && (
          <JsonView label={asked === undefined ? 'Arguments' : 'Changed to'} text={inputTextOf(call)} />
        )}
        {output_result !== null && (
          <JsonView label={output_truncated ? 'Start of the output' : 'Output'} text={output_result} />
        )}
        {error_message !== null && <JsonView label="Error" text={error_message} />}
      </div>
      {files && <Files conversationId={conversationId} files={files} />}
      {output_truncated && <WholeOutput id={call.id} />}
    </div>
  );
}

/** As a file, since it may be megabytes. */
function WholeOutput({ id }: { id: string }) {
  const { client } = useSession();
  const save = useAction(
    async () => download((await client.execution(id)).output_result ?? '', `output-${id}.txt`),
    {
      undone: 'Not downloaded.',
    },
  );
  return (
    <>
      <Button disabled={save.isPending} onClick={() => save.run()}>
        <Download /> Download the whole output
      </Button>
      {save.problem && <Problem>{save.problem}</Problem>}
    </>
  );
}
