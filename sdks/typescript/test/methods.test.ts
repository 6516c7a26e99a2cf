// Calls every method against the server that tests/e2e/clients/test_typescript_client.py starts.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test } from "node:test";
import { type BoardDefinitionInput, Client } from "../src/index.ts";
import { Operations } from "../src/operations.ts";

const { RANKBOARD_URL: url = "", RANKBOARD_API_KEY: token = "" } = process.env;
const uncalledNames = new Set(
  [Client, Operations].flatMap(({ prototype }) => Object.getOwnPropertyNames(prototype)),
);
uncalledNames.delete("constructor");
const client = new Proxy(new Client({ url, token }), {
  get(target, name: string) {
    uncalledNames.delete(name);
    return Reflect.get(target, name).bind(target);
  },
});
// So that an iterator needs several pages.
const ONE_PER_PAGE = { limit: 1 };

after(() => assert.deepEqual([...uncalledNames], []));

/** Returns a board on which `player` leads with 30 points, ahead of bo with 20. */
async function createBoard(definition: BoardDefinitionInput = {}) {
  const [board, player] = [randomUUID(), randomUUID()];
  const groups = { team: { total: "sum" } } as const;
  await client.putBoard(board, { periods: ["yearly"], groups, ...definition });
  const scores = [
    { player, name: "Ana", score: 30, groups: { team: "red" } },
    { player: "bo", name: "Anton", score: 20, groups: { team: "blue" } },
  ];
  await client.submitBatch(board, { scores });
  return { board, player };
}

async function collectField<T, K extends keyof T>(items: AsyncIterable<T> | T[], field: K) {
  return (await Array.fromAsync(items)).map((item) => item[field]);
}

async function listScores(board: string) {
  return collectField((await client.getTop(board)).entries, "score");
}

test("board methods", async () => {
  const { board } = await createBoard();
  const { etag } = await client.getBoard(board);
  assert.equal((await client.patchBoard(board, { title: "A" }, { ifMatch: etag })).title, "A");
  assert.equal((await client.getBoardStatus(board)).board, board);
  assert.deepEqual(await collectField((await client.listColumns(board)).columns, "name"), [
    "score",
  ]);
  assert.equal((await client.listBoards(ONE_PER_PAGE)).boards.length, 1);
  assert.ok((await collectField(client.iterBoards(), "id")).includes(board));
  await client.deleteBoard(board, { confirm: board });
  await assert.rejects(client.getBoard(board), { status: 404 });
  assert.equal((await client.getHealth()).status, "ok");
});

test("template methods", async () => {
  await client.putTemplate("level", { periods: ["all-time"] });
  await client.patchTemplate("level", { title: "Level" });
  assert.equal((await client.getTemplate("level")).title, "Level");
  assert.deepEqual(await collectField((await client.listTemplates()).templates, "id"), ["level"]);
  await client.deleteTemplate("level");
  assert.deepEqual(await collectField(client.iterTemplates(), "id"), []);
});

test("ranking methods", async () => {
  const { board, player } = await createBoard({ name_search: true, public: true });
  const byTeam = { by: "team", player: "bo" };
  assert.deepEqual(await collectField(client.iterTop(board, ONE_PER_PAGE), "score"), [30, 20]);
  assert.equal((await client.getRank(board, { player: "bo" })).entry?.rank, 2);
  assert.equal((await client.getAround(board, { player })).entries.length, 2);
  assert.equal((await client.rankFriends(board, { players: ["bo"] })).entries[0].score, 20);
  assert.partialDeepStrictEqual(await client.rankAcrossBoards({ player, boards: [board] }), [
    { entry: { rank: 1 } },
  ]);
  assert.equal((await client.getGroupTop(board, { by: "team" })).entries[0].group, "red");
  const groups = client.iterGroupTop(board, { by: "team", ...ONE_PER_PAGE });
  assert.deepEqual(await collectField(groups, "group"), ["red", "blue"]);
  assert.equal((await client.getGroupRank(board, byTeam)).entry?.rank, 2);
  assert.equal((await client.getGroupAround(board, byTeam)).entries.length, 2);
  assert.equal((await client.getDistribution(board)).total, 2);
  assert.equal((await client.searchNames(board, { name: "Ant" })).entries[0].player, "bo");
  const matches = client.iterSearchNames(board, { name: "An", ...ONE_PER_PAGE });
  assert.deepEqual(await collectField(matches, "name"), ["Ana", "Anton"]);
  assert.match(await client.getTable(board), /<table.*Anton/s);
  assert.ok((await client.createViewerToken(board, { player })).viewer);
  assert.equal((await client.exportPeriod(board)).rows.length, 2);
  assert.equal((await Array.fromAsync(client.iterExportPeriod(board))).length, 2);
});

test("score methods", async () => {
  const { board, player } = await createBoard({ history: 10 });
  await client.submitScore(board, { player, score: 40 });
  await client.submitAcrossBoards({ scores: [{ board, player, score: 50 }] });
  const history = client.iterHistory(board, { player, ...ONE_PER_PAGE });
  assert.deepEqual(await collectField(history, "score"), [50, 40, 30]);
  const [latest] = (await client.listHistory(board, { player })).submissions;
  await client.voidSubmission(board, String(latest.sequence), { player });
  await client.setScore(board, { score: 5 }, { player: "bo" });
  assert.deepEqual(await listScores(board), [40, 5]);
  await client.setGroups(board, { groups: { team: "blue" } }, { player });
  assert.equal((await client.getGroupTop(board, { by: "team" })).entries[0].score, 45);
  await client.removeScoreRange(board, { max_score: 10, reason: "exploit" });
  assert.deepEqual(await listScores(board), [40]);
  await client.removePlayer(board, { player });
  assert.deepEqual(await listScores(board), []);
});

test("moderation methods", async () => {
  const { board, player } = await createBoard();
  await client.banPlayer(board, { player, reason: "exploit" });
  assert.equal((await client.listBoardBans(board)).bans[0].reason, "exploit");
  await client.unbanPlayer(board, { player });
  assert.deepEqual(await collectField(client.iterBoardBans(board), "player"), []);
  await client.banFromGame({ player });
  assert.equal((await client.listGameBans()).bans[0].player, player);
  await client.unbanFromGame({ player });
  assert.deepEqual(await collectField(client.iterGameBans(), "player"), []);
  await client.renamePlayer({ name: "Eve" }, { player });
  assert.equal((await client.findPlayer({ player })).boards[0].entries[0].entry.name, "Eve");
  assert.equal((await client.listAuditEvents({ player })).events[0].action, "player.rename");
  const events = await Array.fromAsync(client.iterAuditEvents({ player, ...ONE_PER_PAGE }));
  assert.equal(events.length, 5);
  await client.erasePlayer({ player });
  assert.deepEqual(await listScores(board), [20]);
});

test("import and archive methods", async () => {
  const { board } = await createBoard();
  const { id } = await client.createImport(board, { mode: "merge" });
  assert.equal((await client.getImport(board, id)).state, "waiting");
  assert.equal((await client.cancelImport(board, id)).state, "failed");
  const period = String(new Date().getUTCFullYear() - 2);
  await client.runImport(board, "player,score,team\ncy,2,red\ndi,1,red", { period });
  assert.equal((await client.finalizePeriod(board, period)).state, "archived");
  await client.correctPeriod(board, period, { player: "cy", reason: "exploit" });
  assert.equal((await client.listEditions(board, period)).editions[0].total, 1);
  const editions = client.iterEditions(board, period, ONE_PER_PAGE);
  assert.deepEqual(await collectField(editions, "edition"), [2, 1]);
  assert.ok((await client.downloadArchive(board, period)).size);
  assert.deepEqual(await collectField(client.iterArchive(board, period), "player"), ["di"]);
  assert.deepEqual(await collectField(client.iterGroupArchive(board, period), "score"), [1]);
  const { archive } = await client.resetPeriod(board);
  assert.ok((await client.listPeriods(board)).periods.some((item) => item.id === archive));
  assert.ok((await collectField(client.iterPeriods(board, ONE_PER_PAGE), "id")).includes(period));
});

test("webhook methods", async () => {
  const webhook = {
    url: "https://game.invalid/",
    events: ["period.closed"],
    boards: ["x"],
  } as const;
  assert.match((await client.putWebhook("game", webhook)).secret ?? "", /^whsec_/);
  assert.equal((await client.getWebhook("game")).url, webhook.url);
  assert.deepEqual(await collectField((await client.listWebhooks()).webhooks, "id"), ["game"]);
  const { id } = await client.testWebhook("game");
  assert.equal((await client.listDeliveries("game")).deliveries[0].id, id);
  assert.deepEqual(await collectField(client.iterDeliveries("game"), "id"), [id]);
  await client.deleteWebhook("game");
  assert.deepEqual(await collectField(client.iterWebhooks(), "id"), []);
});

test("backup methods", async () => {
  assert.ok((await client.readBackup({ section: "game" })).frames);
  assert.equal((await client.restoreBackup({ backup: "0".repeat(64) })).state, "not_started");
});
