import { validateSync } from 'class-validator';
import { uniq } from 'es-toolkit/array';
import { setting, SettingError } from '../environment';
import type { Environment } from '../environment';

/** Its fields are named as the variables are, and hold their defaults. Its decorators say what each may be. */
export type SettingsClass<Settings extends object = object> = new () => Settings;

/** It throws one SettingError, which names every variable that is wrong. */
export function readSettings<Settings extends object>(
  Class: SettingsClass<Settings>,
  env: Environment,
): Settings {
  checkSettings([Class], env);
  return filledIn(Class, env);
}

/** For a process that runs several services. */
export function checkSettings(classes: SettingsClass[], env: Environment): void {
  const errors = classes.flatMap((Class) => validateSync(filledIn(Class, env), { stopAtFirstError: true }));
  const problems = uniq(errors.flatMap(({ constraints = {} }) => Object.values(constraints)));
  if (problems.length === 0) return;
  const list = problems.map((problem) => `\n- ${problem}`).join('');
  throw new SettingError(
    problems.length === 1 ? problems.join() : `${problems.length} settings are wrong:${list}`,
  );
}

function filledIn<Settings extends object>(Class: SettingsClass<Settings>, env: Environment): Settings {
  const settings = new Class();
  for (const [name, fallback] of Object.entries(settings)) {
    const text = setting(env, name);
    if (text !== undefined) Reflect.set(settings, name, asTypeOf(fallback, text));
  }
  return settings;
}

/** A text that does not fit the default's type stays a text, which its validator then refuses. */
function asTypeOf(fallback: unknown, text: string): unknown {
  if (typeof fallback === 'number' && /^\d+$/.test(text)) return Number(text);
  if (typeof fallback === 'boolean' && /^(true|false|1|0)$/i.test(text)) return /^(true|1)$/i.test(text);
  return text;
}
