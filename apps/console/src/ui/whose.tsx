import { Link } from 'wouter';

interface Owned {
  user_id?: string;
  tenant?: string;
}

/** Names are free text, and one that is written from the right must not turn its neighbours round. */
export function Owner({ of: { user_id, tenant } }: { of: Owned }) {
  return (
    <span>
      <bdi className="person">{user_id}</bdi>
      {tenant !== undefined && (
        <>
          {' of '}
          <bdi className="person">{tenant}</bdi>
        </>
      )}
    </span>
  );
}

/** Two conversations may have one title, so the start of the id goes with it. */
export function ConversationName({ id, title, isLink }: { id: string; title?: string; isLink: boolean }) {
  const name = <bdi>{title || 'Conversation'}</bdi>;
  return (
    <span className="row">
      {isLink ? (
        <Link className="clip" href={`/conversations/${id}`}>
          {name}
        </Link>
      ) : (
        <span className="clip">{name}</span>
      )}
      <span className="figure mono-figure">{id.slice(0, 8)}</span>
    </span>
  );
}
