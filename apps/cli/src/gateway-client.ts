import { GatewayClient } from '@threadlog/client';
import { given, withLocalRun } from './local-run';

export function gatewayClient(): GatewayClient {
  const env = withLocalRun(process.env, ['THREADLOG_URL', 'THREADLOG_TOKEN']);
  const url = given(env, 'THREADLOG_URL') ?? 'http://127.0.0.1:3000';
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new Error('THREADLOG_URL is not a URL. Set it to one such as http://127.0.0.1:3000.');
  }
  const token = given(env, 'THREADLOG_TOKEN');
  if (!token) {
    throw new Error(
      'THREADLOG_TOKEN is not set. Run `threadlog up` in this folder, or set it to your token.',
    );
  }
  return new GatewayClient({ url, token });
}
