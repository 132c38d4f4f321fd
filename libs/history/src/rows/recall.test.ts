import { randomUUID } from 'node:crypto';
import { project } from './project';
import { recall } from './recall';
import { searchedIn } from './searched';
import { newView } from './view';

jest.mock('./searched', () => ({ searchedIn: jest.fn(jest.requireActual('./searched').searchedIn) }));

test('open turns are recalled without finding the words of their messages again', () => {
  const event = {
    type: 'MessageReceived',
    subject: randomUUID(),
    turnid: randomUUID(),
    userid: 'ada',
    version: 1,
    time: '2026-03-01T10:00:00.000Z',
    data: { content: 'Where is order 118?' },
  };
  const { view } = project(newView(event.subject), event, 7);
  expect(searchedIn).toHaveBeenCalledTimes(1);

  expect(recall({ ...view, queued: [] }, [{ event, cursor: 7 }])).toEqual(view);
  expect(searchedIn).toHaveBeenCalledTimes(1);
});
