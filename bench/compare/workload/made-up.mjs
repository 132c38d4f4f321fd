// Text and records that differ from one another as real ones do, so that no cache or compression flatters a side.

/** Gives a function that draws whole numbers below a bound. A seed gives the same ones every time. */
export function drawing(seed) {
  let state = (seed * 7919 + 104_729) % 2_147_483_647;
  return (bound) => {
    state = (state * 48_271) % 2_147_483_647;
    return Math.floor((state / 2_147_483_647) * bound);
  };
}

const VOCABULARY = 20_000;
const drawLetter = drawing(1);
const WORDS = Array.from({ length: VOCABULARY }, (_, rank) =>
  Array.from({ length: 2 + Math.floor(Math.log10(rank + 1)) + drawLetter(3) }, () =>
    String.fromCharCode(97 + drawLetter(26)),
  ).join(''),
);

export const wordOfRank = (rank) => WORDS[rank];

/** As in a language: a word of rank n is n times rarer than the first. */
export const word = (draw) => WORDS[Math.floor(VOCABULARY ** (draw(1e6) / 1e6)) - 1];

export const words = (draw, count) => Array.from({ length: count }, () => word(draw)).join(' ');

export function prose(draw, bytes) {
  let text = '';
  while (text.length < bytes) text += `${words(draw, 6 + draw(12))}.${draw(4) === 0 ? '\n' : ' '}`;
  return text.slice(0, bytes);
}

const hex = (draw, length) => Array.from({ length }, () => draw(16).toString(16)).join('');

/** As many as make about `bytes` of JSON. */
export function records(draw, bytes) {
  const made = [];
  while (JSON.stringify(made).length < bytes - 100) {
    made.push({
      id: [8, 4, 4, 4, 12].map((length) => hex(draw, length)).join('-'),
      sku: `K-${draw(100_000)}`,
      name: words(draw, 3),
      quantity: draw(40),
      price: draw(100_000) / 100,
      in_stock: draw(2) === 0,
      updated_at: new Date(Date.UTC(2026, 0, 1) + draw(2e9) * 10).toISOString(),
      note: words(draw, 8),
    });
  }
  return made;
}
