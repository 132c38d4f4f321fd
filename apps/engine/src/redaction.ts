export type Redact = (text: string) => string;

const MARK = '[REDACTED]';
/** A shorter value is a placeholder such as "ollama", and would be found in ordinary text. */
export const SHORTEST_SECRET = 8;

/**
 * Each shape begins with a literal at the start of a word, and scans only a run of characters that no other
 * match can start in, so the time is linear. `x{n}x*` stands for `x{n,}`, which overflows the stack on a long run.
 */
const TOKEN_SHAPES = [
  /sk-(?:(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{16}|[A-Za-z0-9]{20})[\w-]*/,
  /(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16}\w*/,
  /(?:gh[pousr]_|gsk_|hf_|npm_|xai-|pplx-)[A-Za-z0-9]{30}\w*/,
  /(?:github_pat_|glpat-|pypi-AgE|ya29\.|GOCSPX-)[\w-]{20}[\w-]*/,
  /(?:xox[abeprs]|xapp)-[\w-]{10}[\w-]*/,
  /A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])/,
  /AIza[\w-]{35}[\w-]*/,
  /SG\.[\w-]{22}\.[\w-]{43}/,
  /eyJ[\w-]{8}[\w-]*\.eyJ[\w-]*\.[\w-]*/,
];
/** In JSON, a line begins after a backslash and a letter. */
const WORD_START = /(?:(?<![\w-])|(?<=\\[nrt]))/;
const TOKENS = new RegExp(
  `${WORD_START.source}(?:${TOKEN_SHAPES.map(({ source }) => source).join('|')})`,
  'g',
);

/** To its closing line, or as far as the key goes where the text was cut. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----(?:(?:[^-]*-(?!----)){0,16}[^-]*-----END [A-Z0-9 ]{1,48}-----|(?:\s|\\[nr]){0,4}[A-Za-z0-9+/]{20}[A-Za-z0-9+/=\r\n\\]*)/g;

/** Secrets known by what comes before them, which is the first group and stays. */
const LABELLED = [
  /(:\/\/[^\s/:"?#]{0,256}:)(?!\d{1,5}[,;|])[^\s/"?#]+(?=@)/g,
  /(Bearer )[\w.~+/-]{20}[\w.~+/=-]*/g,
  /(authorization[\\"':= ]{1,8}(?:basic|bearer|token) )[\w.~+/-]{8}[\w.~+/=-]*/gi,
  /(secret_?access_?key[\\"':= ]{1,8})[A-Za-z0-9+/]{40}/gi,
];

/** Replaces these exact values, also as JSON and URLs spell them. */
function redactValues(values: readonly string[]): Redact {
  const spellings = values
    .filter((value) => value.length >= SHORTEST_SECRET)
    .flatMap((value) => [
      value,
      JSON.stringify(value).slice(1, -1),
      encodeURIComponent(value.toWellFormed()),
    ]);
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, value) => rest.replaceAll(value, MARK), text);
}

export function redactSecrets(values: readonly string[], patterns: readonly RegExp[] = []): Redact {
  const withoutValues = redactValues(values);
  const own = patterns.map(({ source, flags }) => new RegExp(source, `${flags.replace(/[gy]/g, '')}g`));
  return (text) => {
    let rest = withoutValues(text).replace(PRIVATE_KEY, MARK).replace(TOKENS, MARK);
    for (const pattern of LABELLED) rest = rest.replace(pattern, `$1${MARK}`);
    for (const pattern of own) rest = rest.replace(pattern, (found) => found && MARK);
    return rest;
  };
}
