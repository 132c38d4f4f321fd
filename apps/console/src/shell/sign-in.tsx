import { useState } from 'react';
import { Banner } from '../health/banner';
import { Problem } from '../ui/states';
import { Brand } from './brand';

export function SignIn({ refused, onToken }: { refused: boolean; onToken: (token: string) => void }) {
  const [token, setToken] = useState('');
  return (
    <main className="sign-in">
      <title>Sign in · Threadlog</title>
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          onToken(token.trim());
        }}
      >
        <Brand />
        <h1>Sign in</h1>
        <p className="muted">
          Paste the token that <code>threadlog up</code> printed, one from <code>threadlog token create</code>
          , or an access token from your own sign-in.
        </p>
        {refused && (
          <Problem>The gateway does not accept that token. It may have expired or been revoked.</Problem>
        )}
        <input
          type="password"
          aria-label="Token"
          placeholder="Token"
          autoComplete="current-password"
          autoFocus
          required
          value={token}
          onChange={(event) => setToken(event.target.value)}
        />
        <button className="button primary">Sign in</button>
      </form>
      <Banner />
    </main>
  );
}
