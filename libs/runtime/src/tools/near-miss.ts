// Models, and the servers that parse their calls, write values as strings of JSON: `{"skus": "[\"K-2\"]"}`.
import { isObject, isTooDeep, JSON_LIMITS, parseJson } from '@threadlog/turn';
import { decoded, isReadWhole, looksLikeJson } from './encoded-json';
import { mayHold } from './schema-places';
import type { Place } from './schema-places';
import type { Tool } from './tool';

type Arguments = Record<string, unknown>;

const MOST_READINGS = 32;
/** For all readings of one call. Each value and each schema that is looked at counts one. */
const MOST_WORK = 1_000_000;
const workOfParsing = (text: string) => 30 + text.length / 16;

/**
 * For arguments that do not fit: the one reading that does, with strings read as the JSON in them.
 * A string that can stay does, so a reading that only decodes more than another is no rival to it.
 */
export async function onlyReading(
  tool: Pick<Tool, 'inputSchema' | 'check'>,
  argumentsText: string,
): Promise<Arguments | undefined> {
  const reader = new Reader(tool.inputSchema, argumentsText);
  let found: { value: Arguments; choice: string[] } | undefined;
  // By their keys, the places that each reading decodes by choice. The loop comes to the smaller choices first.
  const choices = new Map<string, string[]>([['', []]]);
  for (const choice of choices.values()) {
    if (found?.choice.every((place) => choice.includes(place))) continue;
    const reading = reader.read(choice);
    if (!reading) return undefined;
    const { value, isChanged, undecided } = reading;
    if (isChanged && 'value' in (await tool.check(structuredClone(value)))) {
      if (found) return undefined;
      found = { value, choice };
      continue;
    }
    for (const place of undecided) {
      const larger = [...choice, place].sort();
      choices.set(larger.join(), larger);
      if (choices.size > MOST_READINGS) return undefined;
    }
  }
  return found?.value;
}

/** The arguments' text with only those strings decoded that the schema rules out. It runs nothing of the tool's. */
export function plainReading(schema: Tool['inputSchema'], argumentsText: string): string {
  const reading = new Reader(schema, argumentsText).read([]);
  return reading?.isChanged ? JSON.stringify(reading.value) : argumentsText;
}

interface Reading {
  value: Arguments;
  isChanged: boolean;
  /** The places of strings that stayed, where the schema may also take what they hold. */
  undecided: string[];
}

class Reader {
  private workLeft = MOST_WORK;
  private readonly asked: unknown;

  constructor(
    private readonly schema: object,
    private readonly text: string,
  ) {
    this.asked = parseJson(text);
  }

  /** Decodes the strings that the schema rules out, and those at the `chosen` places. Undefined if there is no reading. */
  read(chosen: readonly string[]): Reading | undefined {
    const { asked } = this;
    const whole = typeof asked === 'string' ? decoded(asked) : asked;
    if (!isObject(whole) || isTooDeep(whole)) return undefined;
    const reading = { isChanged: whole !== asked, undecided: [] as string[] };
    const place: Place[number][] = [];

    const readValue = (value: unknown): unknown => {
      if (!this.spend()) return value;
      if (typeof value === 'string') return readString(value);
      if (typeof value !== 'object' || value === null) return value;
      const readAt = (key: string | number, inner: unknown) => {
        place.push({ holder: value, key });
        const read = readValue(inner);
        place.pop();
        return read;
      };
      if (Array.isArray(value)) return value.map((item, index) => readAt(index, item));
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, readAt(key, inner)]));
    };

    const readString = (text: string): unknown => {
      if (!looksLikeJson(text) || place.length > JSON_LIMITS.depth) return text;
      this.spend(workOfParsing(text));
      const held = decoded(text);
      if (held === undefined || !this.mayHold(place, held)) return text;
      if (this.mayHold(place, text)) {
        const name = JSON.stringify(place.map(({ key }) => key));
        this.spend(workOfParsing(name));
        if (!chosen.includes(name)) {
          reading.undecided.push(name);
          return text;
        }
      }
      reading.isChanged = true;
      return readValue(held);
    };

    const value = readValue(whole) as Arguments;
    if (this.workLeft <= 0 || isTooDeep(value)) return undefined;
    return !reading.isChanged || this.isTextReadWhole() ? { ...reading, value } : undefined;
  }

  private isTextReadWhole(): boolean {
    return this.spend(workOfParsing(this.text)) && isReadWhole(this.text);
  }

  private mayHold(place: Place, value: unknown): boolean {
    return mayHold(this.schema as Arguments, place, value, () => this.spend());
  }

  private spend(work = 1): boolean {
    this.workLeft -= work;
    return this.workLeft > 0;
  }
}
