import { Logger } from '@nestjs/common';

const ORDERS = [
  { tenant: 'acme', id: '7', status: 'shipped', receiver: 'Ada, ID 078-05-1120' },
  { tenant: 'globex', id: '7', status: 'being packed', receiver: 'Bob, ID 219-09-9999' },
];

/** A service of the app's own. In a product, it has the database pool. */
export class Orders {
  logger = new Logger('Orders');

  find(tenant, id) {
    this.logger.log(`Looking for order ${JSON.stringify(id)} of ${tenant}`);
    return ORDERS.find((order) => order.tenant === tenant && order.id === id);
  }
}
