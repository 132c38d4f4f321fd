import { deliveryOf } from './pull';

test.each([
  '$JS.ACK.THREADLOG.engines.2.30.400.1767157385000000000.5',
  '$JS.ACK.7.8.2.30.400.1767157385000000000.5',
  '$JS.ACK.hub.ACCOUNT.THREADLOG.engines.2.30.400.1767157385000000000.5',
  '$JS.ACK._.ACCOUNT.7.8.2.30.400.1767157385000000000.5.random',
])('the delivery is read from the reply subject %s', (reply) => {
  expect(deliveryOf({ reply })).toEqual({ count: 2, sequence: 30, delivery: 400, pending: 5 });
});
