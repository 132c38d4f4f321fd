// Holds the files of a message while it is being sent, so that its tries can go on after a reload.
// A browser may refuse storage, or have no room. A reload then loses them.

interface Shelved {
  file: File;
  at: number;
}

const STORE = 'files';
/** A tab that is closed in mid-send cannot take its files away. */
const ABANDONED_AFTER_MS = 24 * 60 * 60 * 1000;

let database: Promise<IDBDatabase> | undefined;

const open = () =>
  new Promise<IDBDatabase>((resolve, reject) => {
    const request = indexedDB.open('threadlog.sending');
    request.onupgradeneeded = () => request.result.createObjectStore(STORE).createIndex('at', 'at');
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(new Error('The browser refuses storage.'));
  });

/** Resolves once the work is stored, or has failed. */
async function onShelf<Result>(work: (store: IDBObjectStore) => IDBRequest<Result>) {
  try {
    database ??= open();
    const transaction = (await database).transaction(STORE, 'readwrite');
    const request = work(transaction.objectStore(STORE));
    await new Promise((resolve) => {
      transaction.oncomplete = resolve;
      transaction.onabort = resolve;
    });
    return request.result;
  } catch {
    return undefined;
  }
}

export const shelve = (id: string, file: File) =>
  onShelf((store) => store.put({ file, at: Date.now() } satisfies Shelved, id));

export const shelved = async (id: string) =>
  (await onShelf((store) => store.get(id) as IDBRequest<Shelved | undefined>))?.file;

export const unshelve = (id: string) => onShelf((store) => store.delete(id));

export const emptyShelf = () => onShelf((store) => store.clear());

export const dropAbandoned = () =>
  onShelf((store) => {
    const old = store.index('at').getAllKeys(IDBKeyRange.upperBound(Date.now() - ABANDONED_AFTER_MS));
    old.onsuccess = () => old.result.forEach((id) => store.delete(id));
    return old;
  });
