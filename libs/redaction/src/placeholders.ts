// These tell a secret from what stands in its place in code, templates and prose.

/** No placeholder is longer, and the limit keeps the time of each check constant. */
const LONGEST = 200;

const WORD = /^(?:[a-z]{1,14}|[A-Z]{1,14}|[A-Z][a-z]{1,13})$/;
const CAMEL_CASE = /^[A-Za-z][a-z]{1,13}(?:[A-Z][a-z]{2,13})+$/;
const TERM_WITH_DIGITS = /^(?:base64|oauth2|api\d\d|v\d)$/i;

const partsOf = (value: string) => value.split(/[-_./]/).filter((part) => part !== '');
const isWord = (part: string) => [WORD, CAMEL_CASE, TERM_WITH_DIGITS].some((form) => form.test(part));

/** Such as `expiration`, `YOUR_ACCESS_TOKEN` and `process.env.apiToken`. A generated secret does not read like this. */
export function isWords(value: string): boolean {
  return value.length <= LONGEST && partsOf(value).every(isWord);
}

/** Such as `xxxxxxxx` and `ghp_XXXXXXXX`. */
export function isMasked(value: string): boolean {
  return value.length <= LONGEST && /^(?:[a-z\d]{1,8}[-_.]){0,3}x{3}[-_.x]*$/i.test(value);
}

/** Such as `xoxb-your-bot-token` and `sk-admin-settings-page`, which only begin like a key. */
export function isKeyLookalike(value: string): boolean {
  return isMasked(value) || (isWords(value) && partsOf(value).length >= 3);
}

/** Such as `your-token`, `API_KEY` and `authentication`. */
export function namesACredential(value: string): boolean {
  return (
    isWords(value) && /token|key|credential|auth|jwt|your|here$|base64|placeholder|redacted/i.test(value)
  );
}

const TEMPLATES = [
  /[$%]?\{+[^{}]*\}+/, // {name}, ${NAME}, {{name}}, ${{secrets.NAME}}, %{name}
  /\$\{[^{}]*\$\{[^{}]*\}\}/, // ${NAME:-${OTHER}}
  /(?:\$|\\{1,2})?\([\w.-]+\)/, // $(NAME), \(name)
  /<+[^<>]+>+|&lt;[\w-]+&gt;|%3C[\w-]+%3E|(?:\$|%24)?(?:%7B){1,2}[\w.-]+(?:%7D){1,2}/, // <name>, also escaped
  /\[+[A-Za-z][\w.-]*\]+/, // [YOUR-PASSWORD]
  /%(?:\(\w+\)|\d\$)?[sdvq]|%[A-Z]\w\w+%|%[a-z_.]{3,}%|%env\([\w:]+\)%/, // %s, %(name)s, %NAME%
  /\$(?:env:\w+|[A-Z]+(?:_[A-Z\d]+)*\d?|\d)/, // $NAME, $1
  /\$[A-Za-z_.]{0,32}(?:[Pp]ass|[Pp]w|[Ss]ecret|[Tt]oken|[Kk]ey)[A-Za-z_]{0,32}/, // $dbPassword
  /__[A-Z_]+__|@[A-Z_]+@|:[a-z_]+/, // __NAME__, @NAME@, :name
  /['`][+.][\w.$()[\]]+[+.]['`]/, // '+name+'
];
/** A list of URLs may go on after the template, up to some later `@`. */
const TEMPLATE = new RegExp(
  `^\\\\{0,2}(?:${TEMPLATES.map(({ source }) => `(?:${source}){1,2}`).join('|')})(?:$|[,;|'\`\\\\@])`,
);
const PASSWORD_MASK = /^(?:[*•]+|\.{3,}|…|x{3,}|_{3,})$/i;
const PASSWORD_NAMES = [
  /^(?:(?:my|some|the|db|user|proxy|example)[-_]?)?(?:pass(?:word|wd)?|pwd?|(?:access[-_]?)?token|api[-_]?key)(?:[-_]?here)?$/i,
  /^your[-_]?[a-z_-]*(?:pass(?:word)?|secret|token|key)(?:[-_]?here)?$/i,
  /^(?:[A-Z]+_)+(?:PASS(?:WORD)?|PWD?|SECRET|TOKEN|KEY)$/,
  /^(?:foo|bar|baz|xyz|redacted|x-oauth-basic)$/i,
];

/** Such as `${DB_PASSWORD}`, `****` and the word `password`. A password that only contains such a sign is real. */
export function isPasswordPlaceholder(value: string): boolean {
  const forms = [TEMPLATE, PASSWORD_MASK, ...PASSWORD_NAMES];
  return value.length <= LONGEST && forms.some((form) => form.test(value));
}
