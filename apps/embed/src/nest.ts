import { createRequire } from 'node:module';
import { Global, Logger, Module } from '@nestjs/common';
import type { DynamicModule, FactoryProvider, ModuleMetadata } from '@nestjs/common';
import type {
  FetchOptions,
  NodeRequest,
  NodeResponse,
  RunOptions,
  Threadlog,
  ThreadlogOptions,
  TypedRunResult,
} from './types';

export * from '@threadlog/sdk/nest';

export interface ThreadlogAsyncOptions
  extends Pick<ModuleMetadata, 'imports'>, Pick<FactoryProvider<ThreadlogOptions>, 'inject' | 'useFactory'> {}

/** Only when it starts, so that an app with just a ThreadlogTransport never loads the services. */
const loadEmbed = () => createRequire(__filename)('./index') as typeof import('./index');

/** Starts with the app, or at the first call if another provider's hook comes before that. */
class Lifecycle {
  url?: string;
  options?: ThreadlogOptions;
  private starting?: Promise<Threadlog>;
  private isClosed = false;

  async started(): Promise<Threadlog> {
    if (this.starting) return this.starting;
    if (this.isClosed) throw new Error('Threadlog has been closed.');
    if (!this.options) throw new Error('Threadlog has no options yet. Call it from onModuleInit or later.');
    this.starting = loadEmbed().startThreadlog({ logger: new Logger('Threadlog'), ...this.options });
    const threadlog = await this.starting;
    this.url = threadlog.url;
    return threadlog;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const threadlog = await this.starting?.catch(() => undefined);
    await threadlog?.close();
  }
}

/** The app's Threadlog. Any module can inject it. */
export abstract class ThreadlogService implements Omit<Threadlog, 'close'> {
  abstract readonly url?: string;
  abstract run<Output = unknown>(
    content: string,
    options?: RunOptions<Output>,
  ): Promise<TypedRunResult<Output>>;
  abstract fetch(request: Request, options?: FetchOptions): Promise<Response>;
  abstract handle(request: NodeRequest, response: NodeResponse, options?: FetchOptions): Promise<void>;
}

const serviceOf = (lifecycle: Lifecycle): ThreadlogService => ({
  get url() {
    return lifecycle.url;
  },
  run: async (...args) => (await lifecycle.started()).run(...args),
  fetch: async (...args) => (await lifecycle.started()).fetch(...args),
  handle: async (...args) => (await lifecycle.started()).handle(...args),
});

/**
 * Apart from ThreadlogModule, since Nest closes global modules last, and tools must finish before the services that
 * they use are closed. It depends on nothing, so those services may inject it too.
 */
@Global()
@Module({})
class ThreadlogServiceModule {}

const OPTIONS = Symbol('threadlog options');
const HOOKS = Symbol('threadlog hooks');

/** Runs Threadlog for as long as the app does. */
@Module({})
export class ThreadlogModule {
  static forRoot(options: ThreadlogOptions = {}): DynamicModule {
    return this.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync({ imports = [], inject, useFactory }: ThreadlogAsyncOptions): DynamicModule {
    const serviceModule: DynamicModule = {
      module: ThreadlogServiceModule,
      providers: [Lifecycle, { provide: ThreadlogService, inject: [Lifecycle], useFactory: serviceOf }],
      exports: [Lifecycle, ThreadlogService],
    };
    const hooksFor = (lifecycle: Lifecycle, options: ThreadlogOptions) => {
      lifecycle.options = options;
      return { onApplicationBootstrap: () => lifecycle.started(), onModuleDestroy: () => lifecycle.close() };
    };
    return {
      module: ThreadlogModule,
      imports: [serviceModule, ...imports],
      providers: [
        { provide: OPTIONS, inject, useFactory },
        { provide: HOOKS, inject: [Lifecycle, OPTIONS], useFactory: hooksFor },
      ],
      exports: [serviceModule],
    };
  }
}
