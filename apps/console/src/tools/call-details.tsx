import { useMutation } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import type { CallState } from '@threadlog/client';
import { useSession } from '../shell/session';
import { jsonText } from '../ui/format';
import { JsonView } from '../ui/json-view';
import { Problem } from '../ui/states';
import { Button } from '../ui/button';

type Call = Pick<CallState, 'id' | 'input_params' | 'output_result' | 'output_truncated' | 'error_message'>;

export function CallDetails({ call, hasArguments = true }: { call: Call; hasArguments?: boolean }) {
  const { input_params, output_result, output_truncated, error_message } = call;
  return (
    <div className="stack">
      <div className="pair">
        {hasArguments && <JsonView label="Arguments" text={jsonText(input_params)} />}
        {output_result !== null && (
          <JsonView label={output_truncated ? 'Start of the output' : 'Output'} text={output_result} />
        )}
        {error_message !== null && <JsonView label="Error" text={error_message} />}
      </div>
      {output_truncated && <WholeOutput id={call.id} />}
    </div>
  );
}

/** As a file, since it may be megabytes. */
function WholeOutput({ id }: { id: string }) {
  const { client } = useSession();
  const download = useMutation({
    async mutationFn() {
      const { output_result } = await client.execution(id);
      const href = URL.createObjectURL(new Blob([output_result ?? ''], { type: 'text/plain' }));
      Object.assign(document.createElement('a'), { href, download: `output-${id}.txt` }).click();
      URL.revokeObjectURL(href);
    },
  });
  if (download.error) return <Problem retry={() => download.mutate()}>{download.error.message}</Problem>;
  return (
    <Button disabled={download.isPending} onClick={() => download.mutate()}>
      <Download /> Download the whole output
    </Button>
  );
}
