import { messageOf } from '@threadlog/log';
import { isRoot, readIfPresent } from './support';

function distributionFamily(): string[] {
  const release = readIfPresent('/etc/os-release') ?? '';
  return [...release.matchAll(/^ID(?:_LIKE)?="?([^"\n]*)/gm)].flatMap(([, ids = '']) => ids.split(' '));
}

export const usesApt = () => distributionFamily().some((id) => id === 'debian' || id === 'ubuntu');

export type ServerName = 'NATS' | 'PostgreSQL';

function installCommand(server: ServerName, major?: string): string {
  const pick = (nats: string, postgres: string) => (server === 'NATS' ? nats : postgres);
  const sudo = isRoot() ? '' : 'sudo ';
  const family = distributionFamily();
  if (usesApt()) {
    const name = pick('nats-server', major ? `postgresql-${major}` : 'postgresql');
    return `${sudo}apt-get update && ${sudo}apt-get install ${name}`;
  }
  if (family.includes('fedora')) return `${sudo}dnf install ${pick('nats-server', 'postgresql-server')}`;
  if (family.includes('alpine')) return `${sudo}apk add ${pick('nats-server', `postgresql${major ?? ''}`)}`;
  if (family.includes('arch')) return `${sudo}pacman -S ${pick('nats-server', 'postgresql')}`;
  return `brew install ${pick('nats-server', `postgresql@${major ?? 17}`)}`;
}

export function notFound(
  server: ServerName,
  { major, cause }: { major?: string; cause?: unknown } = {},
): Error {
  const wanted = major ? `PostgreSQL ${major}, the version that wrote the data,` : server;
  const variable = server === 'NATS' ? 'NATS_URL' : 'DATABASE_URL';
  const download = cause ? `\nDownloading the distribution's package failed: ${messageOf(cause)}` : '';
  return new Error(
    `${wanted} is not installed. Install it with "${installCommand(server, major)}", ` +
      `or set ${variable} to a running server.${download}`,
    { cause },
  );
}
