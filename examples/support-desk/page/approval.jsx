import { useEffect, useState } from 'react';
import { dollars } from './dollars.js';
import { request } from './request.js';

/** One refund, which the supervisor may lower. */
export function Approval({ gate, session }) {
  const { request_id, thread_id, user_id, parameters, already_ran, description, isOpen } = gate;
  const asked = JSON.parse(parameters);
  const [photo, setPhoto] = useState();
  const [{ isTaken, news }, setProgress] = useState({});
  useEffect(() => {
    request(`/shop/photos/${thread_id}`, session).then(setPhoto, (error) => setPhoto({ error }));
  }, [thread_id, session]);

  const decide = (decision, done) => {
    setProgress({ isTaken: true });
    request(`${session.gatewayUrl}/api/chat/gate/resolve`, session, { request_id, ...decision }).then(
      () => setProgress({ isTaken: true, news: done }),
      (error) => setProgress({ news: error.message }),
    );
  };
  const approve = (event) => {
    event.preventDefault();
    const usd = event.currentTarget.usd.valueAsNumber;
    const edit = usd === asked.usd ? {} : { arguments: { ...asked, usd } };
    decide({ resolution: 'approved', ...edit }, `Approved ${dollars(usd)}.`);
  };
  return (
    <li className="approval">
      <div className="photo">
        {photo?.url ? (
          <img src={photo.url} alt={`The photo from ${user_id}`} />
        ) : (
          photo && (photo.error?.message ?? 'No photo')
        )}
      </div>
      <form onSubmit={approve}>
        <fieldset disabled={isTaken || !isOpen}>
          <legend>{`${user_id} asks for ${dollars(asked.usd)} for ${asked.order}`}</legend>
          {already_ran && <strong>{description}</strong>}
          <label>
            Amount{' '}
            <input
              type="number"
              name="usd"
              defaultValue={asked.usd}
              min="0.01"
              max={asked.usd}
              step="0.01"
              required
            />
          </label>
          <button>Approve</button>
          <button type="button" onClick={() => decide({ resolution: 'denied' }, 'Denied.')}>
            Deny
          </button>
        </fieldset>
        <output>{news ?? (!isOpen && 'No longer waiting.')}</output>
      </form>
    </li>
  );
}
