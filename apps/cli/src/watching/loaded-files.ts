import { Session } from 'node:inspector';
import { createRequire } from 'node:module';
import { isAbsolute, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const OWN_FILES = resolve(__dirname, '../../../..') + sep;

const isUsersFile = (file: string) =>
  isAbsolute(file) && !file.startsWith(OWN_FILES) && !file.split(sep).includes('node_modules');

/**
 * Reports each of the user's modules that this process loads from now on, also one that a tool imports later.
 * Only the inspector sees them all: those of `import`, of `require` and of the TypeScript loader.
 * JSON is no script, so the function that it returns reports those files.
 */
export function reportLoadedFiles(report: (file: string) => void): () => void {
  const reportIfUsers = (location: string) => {
    const file = location.startsWith('file:') ? fileURLToPath(location) : location;
    if (isUsersFile(file)) report(file);
  };
  const session = new Session();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => reportIfUsers(params.url));
  session.post('Debugger.enable');
  session.post('Debugger.setSkipAllPauses', { skip: true });
  return () => Object.keys(createRequire(__filename).cache).forEach(reportIfUsers);
}
