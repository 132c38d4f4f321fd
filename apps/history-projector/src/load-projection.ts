import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { EVENT_TYPES } from '@threadlog/events';
import { HISTORY, TABLES } from '@threadlog/history';
import type { ProjectionDefinition } from '@threadlog/sdk';
import { messageOf } from '@threadlog/log';
import { loadModule } from '@threadlog/service';
import { SettingError } from '@threadlog/service/environment';

const isReserved = (table: string) =>
  table.startsWith('threadlog_') || TABLES.some(({ name }) => name === table);

const tableName = z
  .string()
  .regex(/^[a-z_][a-z0-9_]{0,62}$/, 'use up to 63 lower-case letters, digits and "_"')
  .refine((name) => !isReserved(name), "that name is Threadlog's own");

const definition = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z0-9_-]{1,40}$/, 'use up to 40 lower-case letters, digits, "-" and "_"')
    .refine((name) => name !== HISTORY, "that name is Threadlog's own"),
  tables: z.record(tableName, z.string()).refine((tables) => Object.keys(tables).length > 0, 'name a table'),
  setup: z.string().optional(),
  on: z.partialRecord(z.enum(EVENT_TYPES), z.function()),
});

export async function loadProjection(file: string): Promise<ProjectionDefinition> {
  if (!existsSync(file)) throw new SettingError(`${resolve(file)} does not exist. Name a projection module.`);
  try {
    return (await loadModule(file, definition)).exported as ProjectionDefinition;
  } catch (error) {
    throw new SettingError(`Correct the projection module ${file}: ${messageOf(error)}`, { cause: error });
  }
}
