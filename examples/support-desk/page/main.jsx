import { useState } from 'react';
import { createRoot } from 'react-dom/client';
import { Customer } from './customer.jsx';
import { request } from './request.js';
import { Supervisor } from './supervisor.jsx';

function App() {
  // Kept for each tab, so that two tabs can be two people.
  const [session, setSession] = useState(() => JSON.parse(sessionStorage.getItem('session')));
  const keep = (next) => {
    sessionStorage.clear();
    sessionStorage.setItem('session', JSON.stringify(next));
    setSession(next);
  };
  const signIn = async (user) => keep(await request('/sign-in', {}, { user }));
  return (
    <>
      <header>
        <h1>Support desk</h1>
        {session && <button onClick={() => keep(null)}>Sign out</button>}
      </header>
      {session && session.user !== 'supervisor' && <Customer session={session} />}
      {session?.user === 'supervisor' && <Supervisor session={session} />}
      {!session && (
        <p>
          <button onClick={() => signIn('customer')}>Sign in as the customer</button>{' '}
          <button onClick={() => signIn('neighbour')}>Sign in as the neighbour</button>{' '}
          <button onClick={() => signIn('supervisor')}>Sign in as the supervisor</button>
        </p>
      )}
    </>
  );
}

createRoot(document.querySelector('main')).render(<App />);
