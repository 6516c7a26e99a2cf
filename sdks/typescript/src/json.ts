// JSON in which no number loses a digit.

// A double keeps 15 digits, and 16 characters are the fewest that can have more.
// Written out, the repetition lets V8 skip ahead, which is 20 times faster than {16}.
const LONG_NUMBER = new RegExp("[\\d.]".repeat(16));
// Slower, but it skips the digits in most strings, such as a 64-bit player id.
const LONG_NUMBER_TOKEN = /(?:^|[:,[\s])[-+.\deE]{16}/;

interface ExactJson {
  parse(
    text: string,
    reviver: (key: string, value: unknown, context: { source: string }) => unknown,
  ): unknown;
  rawJSON(text: string): unknown;
}

export const exactJson = JSON as unknown as ExactJson;

/** `convert` gets the text of each number that a double cannot represent. */
export function decodeJson<T>(text: string, convert: (source: string) => unknown = String): T {
  // A reviver is several times slower, so it runs only if a number may need it.
  if (!(LONG_NUMBER.test(text) && LONG_NUMBER_TOKEN.test(text))) return JSON.parse(text);
  return exactJson.parse(text, (_key, value, { source }) =>
    typeof value === "number" && !isExact(value, source) ? convert(source) : value,
  ) as T;
}

export function encodeJson(value: unknown): string {
  return JSON.stringify(value, (key, item) => {
    if (typeof item === "bigint") return exactJson.rawJSON(String(item));
    if (typeof item === "number") requireSafeNumber(key, item);
    return item;
  });
}

export function requireSafeNumber(name: string, value: number): void {
  if (!(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    throw new RangeError(`${name}: ${value} is not exact as a number; pass a bigint or a string`);
  }
}

function isExact(value: number, source: string): boolean {
  if (!source.includes(".")) return Number.isSafeInteger(value);
  return String(value) === source || source.replace(/\D/g, "").replace(/^0+|0+$/g, "").length <= 15;
}
