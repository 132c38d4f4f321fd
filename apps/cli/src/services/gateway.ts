export { gatewayService as service } from '@threadlog-apps/gateway';
