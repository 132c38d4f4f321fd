import { useQuery } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import { useCallback } from 'react';
import type { Shape } from '@threadlog/api';
import { useAction } from '../health/use-action';
import { useSession } from '../shell/session';
import { download } from '../ui/download';
import { formatBytes } from '../ui/format';
import { Problem } from '../ui/states';

interface FileProps {
  conversationId: string;
  file: Shape<'File'>;
}

/** Not SVG, which could run a script if it were opened in a tab of its own. */
const PICTURES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

export function Files({ conversationId, files }: { conversationId: string; files: Shape<'File'>[] }) {
  if (files.length === 0) return null;
  return (
    <ul className="row wrap files" aria-label="Files">
      {files.map((file) => (
        <File key={file.id} conversationId={conversationId} file={file} />
      ))}
    </ul>
  );
}

function File({ conversationId, file }: FileProps) {
  const { client } = useSession();
  const name = file.filename ?? file.media_type.replace('/', '.');
  const size = formatBytes(file.bytes);
  const save = useAction(async () => download(await client.file(conversationId, file.id), name), {
    undone: 'Not downloaded.',
  });
  return (
    <li className="stack">
      <button
        type="button"
        className="card file"
        aria-label={`Download ${name} ${size}`}
        onClick={() => save.run()}
      >
        {PICTURES.includes(file.media_type) && <Picture conversationId={conversationId} file={file} />}
        <span className="row">
          <Download className="muted" /> <span className="clip">{name}</span>{' '}
          <span className="figure">{size}</span>
        </span>
      </button>
      {save.problem && <Problem>{save.problem}</Problem>}
    </li>
  );
}

/** Its frame has a fixed size, so that loading moves nothing. */
function Picture({ conversationId, file }: FileProps) {
  const { client } = useSession();
  const { data } = useQuery({
    queryKey: ['file', conversationId, file.id],
    queryFn: () => client.file(conversationId, file.id),
    staleTime: ({ state }) => (state.data ? 'static' : 0),
  });
  const show = useCallback(
    (image: HTMLImageElement) => {
      if (!data) return undefined;
      const address = URL.createObjectURL(data);
      image.src = address;
      return () => URL.revokeObjectURL(address);
    },
    [data],
  );
  return <span className="picture">{data && <img ref={show} alt={file.filename ?? 'A picture'} />}</span>;
}
