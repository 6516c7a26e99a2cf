// Runs against the server that tests/e2e/clients/test_typescript_client.py starts.
import assert from "node:assert/strict";
import { createHmac, randomUUID } from "node:crypto";
import { test } from "node:test";
import {
  ApiError,
  type BoardDefinitionInput,
  BufferedSubmitter,
  Client,
  ImportFailedError,
  TransportError,
  VerificationError,
  verifyWebhook,
} from "../src/index.ts";
import { decodeJson } from "../src/json.ts";

const options = {
  url: process.env.RANKBOARD_URL ?? "",
  token: process.env.RANKBOARD_API_KEY ?? "",
};
const client = new Client(options);

async function createBoard(definition: BoardDefinitionInput = {}): Promise<string> {
  const board = randomUUID();
  await client.putBoard(board, { periods: ["all-time"], ...definition });
  return board;
}

/** The server applies its first request, but the reply is lost. */
function createLossyClient(): Client {
  let requestCount = 0;
  return new Client({
    ...options,
    fetch: async (url, init) => {
      const response = await fetch(url, init);
      if (requestCount++ === 0) throw new TypeError("fetch failed");
      return response;
    },
  });
}

test("decodeJson keeps every digit of a number in any position", () => {
  const digits = "9007199254740993";
  assert.equal(decodeJson(digits), digits);
  assert.deepEqual(decodeJson(`[-${digits}]`), [`-${digits}`]);
  assert.deepEqual(decodeJson(`[1,${digits}]`), [1, digits]);
  assert.deepEqual(decodeJson(`{"a":\n${digits}}`), { a: digits });
  assert.deepEqual(decodeJson(`{"id":"${digits}","score":1}`), { id: digits, score: 1 });
});

test("scores keep every digit", async () => {
  const board = await createBoard({ columns: [{ name: "gold" }, { name: "rate", decimals: 9 }] });
  const metadata = { score: 0.1 + 0.2 };
  await client.submitScore(board, {
    player: "a/b&c",
    score: { gold: 2n ** 63n - 1n, rate: "-9223372036.854775808" },
    metadata,
  });
  await client.submitScore(board, { player: "bo", score: { gold: 2 ** 53 - 1, rate: 1234567.5 } });
  const top = await client.getTop(board);
  assert.deepEqual(
    top.entries.map((entry) => entry.score),
    [
      { gold: "9223372036854775807", rate: "-9223372036.854775808" },
      { gold: 2 ** 53 - 1, rate: 1234567.5 },
    ],
  );
  assert.equal(top.entries[0].name, null);
  assert.deepEqual((await client.getRank(board, { player: "a/b&c" })).entry?.metadata, metadata);
  await assert.rejects(client.submitScore(board, { player: "cy", score: 2 ** 53 }), RangeError);
  await assert.rejects(client.submitScore(board, { player: "cy", score: Number.NaN }), RangeError);
});

test("a submission counts once after a dropped reply", async () => {
  const board = await createBoard({ operator: "sum" });
  assert.ok((await createLossyClient().submitScore(board, { player: "ana", score: 5 })).duplicate);
  await createLossyClient().submitBatch(board, { scores: [{ player: "ana", score: 2 }] });
  assert.equal((await client.getRank(board, { player: "ana" })).entry?.score, 7);
  await assert.rejects(createLossyClient().createImport(board), TransportError);
});

test("a retry waits for Retry-After, and a timeout ends an attempt", async () => {
  const throttled = async () => new Response("", { status: 429, headers: { "retry-after": "60" } });
  await assert.rejects(new Client({ ...options, fetch: throttled }).getTop("coins"), {
    code: "rate_limited",
  });
  const unanswered: typeof fetch = (_, init) =>
    new Promise((_resolve, reject) => init?.signal?.addEventListener("abort", reject));
  await assert.rejects(
    new Client({ ...options, fetch: unanswered, timeoutMs: 10, retryMs: 50 }).getTop("coins"),
    TransportError,
  );
});

test("iterators page through players and groups", async () => {
  const board = await createBoard({ groups: { team: { total: "sum" } } });
  await client.submitBatch(board, {
    scores: [0, 1, 2, 3, 4].map((score) => ({ player: score, score, groups: { team: score % 2 } })),
  });
  assert.deepEqual(
    await Array.fromAsync(client.iterTop(board, { limit: 2 }), (entry) => entry.score),
    [4, 3, 2, 1, 0],
  );
  const groups = await Array.fromAsync(client.iterGroupTop(board, { by: "team", limit: 1 }));
  assert.deepEqual(
    groups.map((group) => group.members),
    [3, 2],
  );
  // @ts-expect-error A group has no name.
  assert.equal(groups[0].name, undefined);
});

test("errors have a code, and a token may come from a callback", async () => {
  const board = await createBoard();
  await assert.rejects(client.getTop("missing"), { code: "unknown_board", status: 404 });
  await assert.rejects(new Client({ ...options, token: async () => "wrong" }).getTop(board), {
    code: "forbidden",
  });
  await client.banPlayer(board, { player: "ana" });
  const [result] = await client.submitBatch(board, { scores: [{ player: "ana", score: 1 }] });
  assert.ok(result instanceof ApiError && result.code === "banned");
});

test("a definition that was read can be updated conditionally", async () => {
  const board = await createBoard();
  const definition = await client.getBoard(board);
  const updateBoard = () =>
    client.putBoard(board, { ...definition, title: "New" }, { ifMatch: definition.etag });
  assert.equal((await updateBoard()).title, "New");
  await assert.rejects(updateBoard(), { code: "precondition_failed" });
});

test("helpers import a file and verify its archive", async () => {
  const board = await createBoard();
  assert.equal(
    (await client.runImport(board, "player,score\nana,9007199254740993\nbo,1\n")).rows,
    2,
  );
  await assert.rejects(client.runImport(board, "player,score\nana,high\n"), ImportFailedError);
  const archiveId = (await client.resetPeriod(board)).archive ?? "";
  assert.deepEqual(
    await Array.fromAsync(client.iterArchive(board, archiveId), (row) => row.score),
    ["9007199254740993", 1],
  );
  const corrupting: typeof fetch = async (url, init) =>
    String(url).includes("/archives/") ? new Response("other") : fetch(url, init);
  await assert.rejects(
    new Client({ ...options, fetch: corrupting }).downloadArchive(board, archiveId),
    VerificationError,
  );
});

test("archive helpers read each edition and its groups", async () => {
  const board = await createBoard({ periods: ["daily"], groups: { team: { total: "sum" } } });
  const period = "2026-01-01";
  await client.runImport(board, "player,score,team\nana,5,red\nbo,3,red\n", { period });
  await client.finalizePeriod(board, period);
  await client.correctPeriod(board, period, { player: "ana", reason: "speed hack" });
  const readTotals = (edition = 2) =>
    Array.fromAsync(client.iterGroupArchive(board, period, { edition }), (row) => row.score);
  assert.deepEqual([await readTotals(1), await readTotals()], [[8], [3]]);
});

test("each form of removal has its own method", async () => {
  const board = await createBoard();
  await client.runImport(board, "player,score\nana,5\nbo,3\ncy,1\n");
  await client.removePlayer(board, { player: "cy" });
  await client.removeScoreRange(board, { min_score: 4, period: "all-time", reason: "exploit" });
  assert.deepEqual(await Array.fromAsync(client.iterTop(board), (row) => row.player), ["bo"]);
});

test("the submitter isolates a rejected item and flushes on close", async () => {
  const board = await createBoard({ operator: "sum" });
  const rejectedScores: unknown[] = [];
  const submitter = new BufferedSubmitter(createLossyClient(), {
    maxPending: 50,
    onError: ({ score }) => rejectedScores.push(score),
  });
  for (let index = 0; index < 300; index++) {
    await submitter.submitScore(board, {
      player: "ana",
      score: { 7: "1.5", 70: "x" }[index] ?? 1n,
    });
  }
  await submitter.close();
  assert.equal((await client.getRank(board, { player: "ana" })).entry?.score, 298);
  assert.deepEqual(rejectedScores, ["1.5", "x"]);
});

test("the submitter reports what it could not send", async () => {
  const offlineClient = new Client({
    ...options,
    fetch: () => Promise.reject(new TypeError("offline")),
  });
  const submitter = new BufferedSubmitter(offlineClient, { onError: () => {} });
  await submitter.submitScore("coins", { player: "ana", score: 1 });
  await assert.rejects(submitter.close(100), /1 submissions were not confirmed/);
});

test("verifyWebhook checks the signature and the time", async () => {
  const [key, body] = [
    Buffer.alloc(32, 7),
    '{"type":"period.closed","timestamp":"2027-01-01T00:00:00Z","data":{}}',
  ];
  const secret = `whsec_${key.toString("base64")}`;
  const signBody = (seconds: number) => ({
    "webhook-id": "msg_1",
    "webhook-timestamp": String(seconds),
    "webhook-signature": `v1,old v1,${createHmac("sha256", key).update(`msg_1.${seconds}.${body}`).digest("base64")}`,
  });
  const now = Math.floor(Date.now() / 1000);
  assert.equal((await verifyWebhook(secret, signBody(now), body)).id, "msg_1");
  await assert.rejects(verifyWebhook(secret, signBody(now), ` ${body}`), VerificationError);
  await assert.rejects(verifyWebhook(secret, signBody(now - 3600), body), VerificationError);
  await assert.rejects(verifyWebhook(secret, {}, body), VerificationError);
});
