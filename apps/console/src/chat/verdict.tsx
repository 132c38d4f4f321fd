import { ShieldCheck } from 'lucide-react';

type Hook = 'onMessage' | 'onCall' | 'onResult' | 'onReply';

const DEEDS: Record<Hook, Record<string, string | undefined>> = {
  onMessage: { changed: 'changed this message', blocked: 'blocked this message' },
  onCall: { changed: 'changed the arguments', denied: 'denied the call', failed: 'failed, so nothing ran' },
  onResult: { changed: 'changed the result', failed: 'failed, so the result was withheld' },
  onReply: {
    changed: 'changed what the model wrote',
    refused: 'refused what the model wrote',
    failed: 'failed, so the text was not kept',
  },
};

/** What a hook did, if it did anything. `agent` is given for a hook that is not of the turn's own agent. */
export function Verdict({ hook, verdict, agent }: { hook: Hook; verdict?: string; agent?: string }) {
  if (verdict === undefined) return null;
  return (
    <p className={`aside fine verdict ${hook === 'onMessage' ? 'of-message' : ''}`}>
      <ShieldCheck />
      <span>
        The {hook} hook {agent && `of ${agent} `}
        {DEEDS[hook][verdict] ?? `gave the verdict “${verdict}”`}
      </span>
    </p>
  );
}
