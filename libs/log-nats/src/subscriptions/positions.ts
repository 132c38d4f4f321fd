import { AckPolicy, DeliverPolicy, nanos } from 'nats';
import type { ConsumerConfig } from 'nats';
import { sequenceOf } from '@threadlog/log';
import { API_ERROR, unless } from '../errors';
import type { NatsLog } from '../nats-log';
import { forgetDeadLetters, listDeadLetters, retryKey } from './dead-letters';

/** A durable consumer that hands out one message at a time, to any instance. That is what keeps the order. */
export interface Lane {
  stream: string;
  consumer: string;
  filter: string;
}

export type StartingPoint = 'beginning' | 'now' | Date;
export type Start = Pick<ConsumerConfig, 'deliver_policy' | 'opt_start_seq' | 'opt_start_time'>;

export const FROM_BEGINNING: Start = { deliver_policy: DeliverPolicy.All };
const PARTITIONS = [...'0123456789abcdef'];
const startKey = (name: string) => `subscribers.${name}`;

export function eventLanes({ broker: { names } }: NatsLog, name: string): Lane[] {
  return PARTITIONS.map((digit) => ({
    stream: names.stream,
    consumer: `subscriber-${name}-${digit}`,
    filter: `${names.namespace}.events.${digit}.*`,
  }));
}

/** Reads operators' requests from the stream behind the state bucket, so one instance takes each, and none is lost. */
export function retryLane({ broker: { names } }: NatsLog, name: string): Lane {
  return {
    stream: names.streams.state,
    consumer: `subscriber-${name}-retries`,
    filter: names.stateKey(retryKey(name, '*')),
  };
}

/** The first instance of a name fixes its start, so that all its lanes agree however their creation is interrupted. */
export async function startOf(log: NatsLog, name: string, from: StartingPoint): Promise<Start> {
  let start = FROM_BEGINNING;
  if (from === 'now') {
    const { end } = await log.info();
    start = { deliver_policy: DeliverPolicy.StartSequence, opt_start_seq: sequenceOf(end) + 1 };
  } else if (from !== 'beginning') {
    start = { deliver_policy: DeliverPolicy.StartTime, opt_start_time: from.toISOString() };
  }
  return (await log.state.get<Start>(startKey(name)))?.value ?? log.state.putIfAbsent(startKey(name), start);
}

function laneInfo({ broker }: NatsLog, { stream, consumer }: Lane) {
  return unless(API_ERROR.consumerNotFound, broker.manager.consumers.info(stream, consumer));
}

export async function ensureLane(log: NatsLog, lane: Lane, start: Start, ackWaitMs: number): Promise<void> {
  const { consumers } = log.broker.manager;
  const ack_wait = nanos(ackWaitMs);
  const existing = await laneInfo(log, lane);
  if (!existing) {
    await consumers.add(lane.stream, {
      durable_name: lane.consumer,
      filter_subject: lane.filter,
      ack_policy: AckPolicy.Explicit,
      ack_wait,
      max_ack_pending: 1,
      ...start,
    });
  } else if (existing.config.ack_wait !== ack_wait) {
    await consumers.update(lane.stream, lane.consumer, { ack_wait });
  }
}

/** `pending` counts the events that it has yet to handle or pass over. */
export async function listSubscribers(log: NatsLog) {
  const names = (await log.state.keys(startKey('*'))).map((key) => key.slice(startKey('').length)).sort();
  const subscribers = [];
  for (const name of names) {
    const lanes = await Promise.all(eventLanes(log, name).map((lane) => laneInfo(log, lane)));
    const pending = lanes.reduce(
      (sum, lane) => sum + (lane ? lane.num_pending + lane.num_ack_pending : 0),
      0,
    );
    subscribers.push({ name, pending, dead_letters: (await listDeadLetters(log, name)).length });
  }
  return subscribers;
}

/** Forgets a name's position and dead letters. False if there is no such subscriber. */
export async function removeSubscriber(log: NatsLog, name: string): Promise<boolean> {
  if (!(await log.state.get(startKey(name)))) return false;
  for (const { stream, consumer } of [...eventLanes(log, name), retryLane(log, name)]) {
    await unless(API_ERROR.consumerNotFound, log.broker.manager.consumers.delete(stream, consumer));
  }
  await forgetDeadLetters(log, name);
  await log.state.delete(startKey(name));
  return true;
}
