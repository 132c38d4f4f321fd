import type { Connect, SignIn } from '@threadlog-apps/gateway';
import { exchange } from './exchange';
import type { Asked } from './exchange';
import { routeOf } from './mount';
import type { FetchOptions } from './types';

/** The key counts, and not its value: an app that found nobody signed in gives `as: undefined`. */
export const signInOf = (options: Pick<FetchOptions, 'as'>, usual: SignIn): SignIn =>
  'as' in options ? { as: options.as } : usual;

export async function serveWebRequest(
  connect: Connect,
  request: Request,
  options: FetchOptions = {},
): Promise<Response> {
  return serve(connect, signInOf(options, 'by-token'), routeOf(new URL(request.url), options), request);
}

export async function serve(
  connect: Connect,
  signIn: SignIn,
  route: string | undefined,
  asked: Asked,
): Promise<Response> {
  asked.signal?.throwIfAborted();
  if (route === undefined) return new Response('There is no such route.', { status: 404 });
  const socket = connect(signIn);
  if (!socket) return new Response('Threadlog has been closed.', { status: 503 });
  try {
    return await exchange(socket, route, asked);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
