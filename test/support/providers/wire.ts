import { parseOrUndefined } from './json';

export const open = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
export const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

export const sendJson = (response, { status, body }, headers = {}) =>
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

/** Calls back with the events that were written to a response, when it ends or its connection closes. */
export function onEventsSent(response, callback) {
  let text = '';
  for (const method of ['write', 'end']) {
    const original = response[method].bind(response);
    response[method] = (chunk, ...rest) => {
      text += chunk ?? '';
      return original(chunk, ...rest);
    };
  }
  const report = () => {
    response.off('finish', report).off('close', report);
    const events = [...text.matchAll(/^data: ?([^\n]*)/gm)].map(([, data]) => parseOrUndefined(data));
    callback(events.filter(Boolean));
  };
  response.on('finish', report).on('close', report);
}
