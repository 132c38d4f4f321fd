// A Nest service that raises an alert for every tool call that fails.
//   NATS_URL=nats://127.0.0.1:4222 [ALERT_WEBHOOK=https://…] node examples/alerts/main.mjs
import { Controller, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { EventPattern } from '@nestjs/microservices';
import { ThreadlogTransport } from 'threadlog/nest';

class Alerts {
  async onActionFailed({ id, source, subject, data }) {
    // A fork's copy tells of a failure that has had its alert.
    if (source === '/threadlog/fork') return;
    // A person's "no" is not an incident.
    if (data.reason === 'denied' || data.reason === 'stopped') return;
    const text = `${JSON.stringify(data.action_name)} failed (${data.reason}) in conversation ${subject}`;
    if (!process.env.ALERT_WEBHOOK) return console.log(text);
    const response = await fetch(process.env.ALERT_WEBHOOK, {
      method: 'POST',
      // An event may come twice, and its id lets the receiver see that.
      headers: { 'content-type': 'application/json', 'idempotency-key': id },
      body: JSON.stringify({ text }),
      signal: AbortSignal.timeout(10_000),
    });
    // A throw has the event tried again.
    if (!response.ok) throw new Error(`The webhook answered ${response.status}.`);
  }
}

class AlertsModule {}

// In TypeScript these three are decorators. They are called here so that the example needs no compiler.
const handler = Object.getOwnPropertyDescriptor(Alerts.prototype, 'onActionFailed');
EventPattern('ActionFailed')(Alerts.prototype, 'onActionFailed', handler);
Controller()(Alerts);
Module({ controllers: [Alerts] })(AlertsModule);

const strategy = new ThreadlogTransport({ name: 'alerts', from: 'now' });
const app = await NestFactory.createMicroservice(AlertsModule, { strategy });
await app.enableShutdownHooks().listen();
