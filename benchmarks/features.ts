// Reads a method's name and arguments from each line, and prints the call's seconds and its reply.
import { openAsBlob } from "node:fs";
import { createInterface } from "node:readline";
import { Client } from "../sdks/typescript/src/index.ts";

const { RANKBOARD_URL: url = "", RANKBOARD_API_KEY: token = "" } = process.env;
const client = new Client({ url, token });

async function callMethod(name: string, values: unknown[]): Promise<unknown> {
  if (name === "runImport") values[1] = await openAsBlob(String(values[1]));
  const result = Reflect.get(client, name).apply(client, values);
  if (!name.startsWith("iter")) return result;
  let rowCount = 0;
  for await (const _ of result) rowCount++;
  return `${rowCount} rows`;
}

for await (const line of createInterface(process.stdin)) {
  const [name, values] = JSON.parse(line);
  const startedAt = performance.now();
  const result = await callMethod(name, values);
  console.log(JSON.stringify([(performance.now() - startedAt) / 1000, result ?? ""]));
}
