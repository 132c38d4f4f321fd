/** JSON in and out, with the signed-in user's token. */
export async function request(url, { token }, body) {
  const response = await fetch(url, {
    method: body ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }) },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error((await response.text()) || `The answer was ${response.status}.`);
  return response.json();
}
