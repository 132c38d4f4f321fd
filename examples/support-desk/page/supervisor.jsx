import { useEffect, useState } from 'react';
import { Approval } from './approval.jsx';
import { dollars } from './dollars.js';
import { request } from './request.js';

const POLL_MS = 1000;

/** A gate that has closed keeps its place, so that no other customer's comes under the pointer. */
function withOpen(shown, open) {
  const gates = new Map(shown.map((gate) => [gate.request_id, { ...gate, isOpen: false }]));
  for (const gate of open) gates.set(gate.request_id, { ...gate, isOpen: true });
  return [...gates.values()];
}

export function Supervisor({ session }) {
  const { gatewayUrl } = session;
  const [gates, setGates] = useState([]);
  const [{ refunds, pickups }, setWork] = useState({ refunds: [], pickups: [] });
  const [problem, setProblem] = useState();
  useEffect(() => {
    const read = async () => {
      const { items } = await request(`${gatewayUrl}/api/gates`, session);
      setGates((shown) => withOpen(shown, items));
      setWork(await request('/shop/work', session));
    };
    const timer = setInterval(() => read().catch(setProblem), POLL_MS);
    return () => clearInterval(timer);
  }, [gatewayUrl, session]);

  const act = (url, body) => request(url, session, body).then(() => setProblem(undefined), setProblem);
  // The second click of a double click would land on the row that has moved up.
  const book = (id) => (event) => event.detail < 2 && act(`/shop/pickups/${id}/book`, {});
  return (
    <>
      <h2>To approve</h2>
      <ul aria-label="To approve">
        {gates.map((gate) => (
          <Approval key={gate.request_id} gate={gate} session={session} />
        ))}
      </ul>
      {gates.some(({ isOpen }) => !isOpen) && (
        <button onClick={() => setGates(gates.filter(({ isOpen }) => isOpen))}>Clear the decided</button>
      )}
      {problem && <p role="alert">{problem.message}</p>}
      <h2>Warehouse</h2>
      <ul>
        {pickups.map(({ id, order }) => (
          <li key={id}>
            <span>Pickup of {order}</span>
            <button onClick={book(id)}>Book the courier</button>
          </li>
        ))}
      </ul>
      <h2>Refunds paid</h2>
      <ul aria-label="Refunds paid">
        {refunds.map(({ order, usd, customer }, index) => (
          <li key={index}>{`${dollars(usd)} to ${customer} for ${order}`}</li>
        ))}
      </ul>
    </>
  );
}
