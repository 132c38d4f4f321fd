/** The lists' items in order. For the hot paths: V8's own `flat` and `flatMap` take several times as long. */
export function joined<Item>(lists: readonly (readonly Item[])[]): Item[] {
  const items: Item[] = [];
  for (const list of lists) for (const item of list) items.push(item);
  return items;
}
