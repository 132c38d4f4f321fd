import { once } from 'node:events';
import { createServer } from 'node:net';
import { DatabaseUnavailableError, HistoryDatabase } from './history-database';

function message(type, body) {
  const header = Buffer.alloc(5, type);
  header.writeInt32BE(body.length + 4, 1);
  return Buffer.concat([header, Buffer.from(body)]);
}

// A real crash has this timing too rarely for a test.
test('a server that says "ready" and dies in one packet fails the read, not the process', async () => {
  const lastWords = [
    message('R', '\0\0\0\0'),
    message('Z', 'I'),
    message('E', 'SFATAL\0C57P01\0Mterminating\0\0'),
  ];
  const server = createServer((socket) => socket.once('data', () => socket.end(Buffer.concat(lastWords))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const database = new HistoryDatabase(`postgres://ada@127.0.0.1:${server.address().port}/history`);

  await expect(database.read((db) => db.query('SELECT 1')).finally(() => server.close())).rejects.toThrow(
    DatabaseUnavailableError,
  );
});
