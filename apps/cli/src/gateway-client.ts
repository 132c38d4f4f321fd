import { GatewayClient } from '@threadlog/api/client';
import { gatewayAccess } from '@threadlog/service/environment';
import { withLocalRun } from './local-run';

export function gatewayClient(): GatewayClient {
  const { url, token } = gatewayAccess(withLocalRun(process.env, ['THREADLOG_URL', 'THREADLOG_TOKEN']));
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new Error('THREADLOG_URL is not a URL. Set it to one such as http://127.0.0.1:3000.');
  }
  if (!token) {
    throw new Error(
      'THREADLOG_TOKEN is not set. Run `threadlog up` in this folder, or set it to your token.',
    );
  }
  return new GatewayClient({ url, token });
}
