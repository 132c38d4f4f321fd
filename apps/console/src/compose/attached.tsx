import { Paperclip, X } from 'lucide-react';
import { useRef } from 'react';
import { IconButton } from '../ui/button';
import { formatBytes } from '../ui/format';
import { isLost } from './attachments';
import type { Attachment } from './attachments';

export function AttachButton({ onPick }: { onPick: (files: File[]) => void }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <IconButton icon={Paperclip} label="Attach files" onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          onPick([...(target.files ?? [])]);
          // Or picking the same file again would be no change.
          target.value = '';
        }}
      />
    </>
  );
}

export function Attached({
  files,
  onChange,
}: {
  files: Attachment[];
  onChange: (files: Attachment[]) => void;
}) {
  if (files.length === 0) return null;
  return (
    <ul className="row wrap attached" aria-label="Attached files">
      {files.map((file) => (
        <li key={file.id} className="row chip">
          <span className="clip">{file.name ?? file.type}</span>
          <span className="figure">{isLost(file) ? 'lost' : formatBytes(file.bytes)}</span>
          <IconButton
            icon={X}
            label={`Remove ${file.name ?? file.type}`}
            onClick={() => onChange(files.filter((other) => other !== file))}
          />
        </li>
      ))}
    </ul>
  );
}
