// Nest has one logger for a whole process, and giving an application a logger replaces it.
import { AsyncLocalStorage } from 'node:async_hooks';
import { Logger as NestLogger } from '@nestjs/common';
import type { LoggerService } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { logText } from '@threadlog/log';
import type { Logger } from '../logger';

/** For a process that is Threadlog's own. */
export function asNestLogger(logger: Logger): LoggerService {
  const text = (message: unknown) => (typeof message === 'string' ? message : logText(message));
  return {
    log: (message: unknown) => logger.debug(text(message)),
    warn: (message: unknown) => logger.warn(text(message)),
    error: (message: unknown) => logger.error(text(message)),
  };
}

/** Nest shows the process's logger only to a subclass. */
class ProcessLogger extends NestLogger {
  static get current(): LoggerService | undefined {
    return this.staticInstanceRef;
  }
}

const oneAtATime = new Mutex();

/** Keeps the lines in which Nest lists modules and routes out of an app's log. The app's own lines pass meanwhile. */
export function withoutStartUpLines<T>(start: () => Promise<T>): Promise<T> {
  return oneAtATime.runExclusive(async () => {
    const appsLogger = ProcessLogger.current;
    if (!appsLogger) return start();
    const ours = new AsyncLocalStorage<true>();
    const filter = new Proxy(appsLogger, {
      get(target, name) {
        if (name === 'log' && ours.getStore()) return () => {};
        const member: unknown = Reflect.get(target, name);
        return typeof member === 'function' && name !== 'constructor'
          ? (member.bind(target) as unknown)
          : member;
      },
    });
    NestLogger.overrideLogger(filter);
    try {
      return await ours.run(true, start);
    } finally {
      ours.disable();
      if (ProcessLogger.current === filter) NestLogger.overrideLogger(appsLogger);
    }
  });
}
