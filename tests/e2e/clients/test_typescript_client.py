"""The TypeScript client against the real server, in Node.js and in Chromium."""

import os
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from rankboard_tools.sandbox.template import ROOT
from support.servers import wait_until

PACKAGE_DIRECTORY = ROOT / "sdks/typescript"
CRASH_SCRIPT = """
import { BufferedSubmitter, Client } from "./src/index.ts";
const client = new Client({ url: process.env.RANKBOARD_URL, token: process.env.RANKBOARD_API_KEY });
await using submitter = new BufferedSubmitter(client, { intervalMs: 0 });
for (let index = 0; index < 2000; index++)
  await submitter.submitScore(process.argv[1], { player: "ana", score: 1 });
"""
OPEN_QUEUE_JS = """async ([url, token, owner]) => {
  const { Client, OfflineQueue } = await import('/dist/index.js')
  window.client = new Client({ url, token, retryMs: 0 })
  const onError = (_, error) => window.errorCode = error.code
  window.queue = new OfflineQueue(client, { owner, onError })
}"""


def build_environment(server, url=None):
    return os.environ | {
        "RANKBOARD_URL": url or server.info.url,
        "RANKBOARD_API_KEY": server.info.admin_key,
    }


@pytest.fixture(scope="module")
def site_url(tmp_path_factory):
    """Another origin, which serves the example game and the built client."""
    directory = (ROOT / "examples/game").copy_into(tmp_path_factory.mktemp("site"))
    options = ["--project", PACKAGE_DIRECTORY, "--outDir", directory / "dist"]
    subprocess.run([ROOT / "node_modules/.bin/tsc", *options], check=True)
    handler = partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http_server:
        Thread(target=http_server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{http_server.server_port}"
        http_server.shutdown()


def test_node_test_suite_passes(server):
    command = ["node", "--test", "test/client.test.ts", "test/methods.test.ts"]
    result = subprocess.run(
        command,
        cwd=PACKAGE_DIRECTORY,
        env=build_environment(server),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout


def test_submitter_counts_each_score_once_across_a_dropped_reply_and_a_crash(
    server, proxy, create_board
):
    board = create_board(operator="sum")
    proxy.should_drop_reply = lambda _: True
    command = ["node", "--input-type=module", "--eval", CRASH_SCRIPT, board]
    with subprocess.Popen(
        command, cwd=PACKAGE_DIRECTORY, env=build_environment(server, proxy.url)
    ) as node:
        wait_until(lambda: proxy.dropped_reply_count)
        server.kill_all()
        proxy.should_drop_reply = lambda _: False
        server.start()
    assert (node.returncode, server.get_scores(board)) == (0, {"ana": 2000})


def test_offline_queue_keeps_scores_across_a_reload(browser, site_url, server, proxy, create_board):
    board = create_board(operator="sum")
    with browser.new_context() as context:
        tab = context.new_page()

        def open_queue(owner):
            tab.goto(site_url)
            tab.evaluate(OPEN_QUEUE_JS, [proxy.url, server.info.admin_key, owner])

        open_queue("ana")
        proxy.should_drop_reply = lambda request: request.startswith(b"POST")
        tab.evaluate(
            "board => [2n ** 60n, 'x', 1].forEach("
            "score => queue.submitScore(board, { player: 'ana', score }))",
            board,
        )
        assert tab.evaluate("queue.flush().then(() => queue.pendingCount)") == 3
        proxy.should_drop_reply = lambda _: False
        open_queue("bo")
        assert tab.evaluate("queue.flush().then(() => queue.pendingCount)") == 0
        assert server.get_scores(board) == {"ana": 2**60}
        open_queue("ana")
        assert tab.evaluate("queue.flush().then(() => [queue.pendingCount, errorCode])") == [
            0,
            "invalid",
        ]
        assert tab.evaluate("board => client.getTop(board)", board)["entries"][0]["score"] == str(
            2**60 + 1
        )
        archive_id = tab.evaluate("board => client.resetPeriod(board)", board)["archive"]
        rows = tab.evaluate(
            "ids => Array.fromAsync(client.iterArchive(...ids))", [board, archive_id]
        )
        assert [row["player"] for row in rows] == ["ana"]


def test_example_game_submits_a_score_and_shows_the_live_table(browser, site_url, server):
    server.create_board("reflex", public=True, columns=[{"order": "asc", "unit": "ms"}])
    with browser.new_context() as context:
        tab = context.new_page()
        tab.goto(site_url)
        for label, text in [
            ("Server", server.info.url),
            ("Write key", server.info.write_key),
            ("Name", "Ana"),
        ]:
            tab.get_by_label(label).fill(text)
        tab.get_by_role("button", name="Play").click()
        tab.get_by_role("button", name="Now!").click()
        expect(tab.get_by_role("status")).to_contain_text("rank 1 of 1")
        expect(tab.frame_locator("iframe").locator("#you")).to_contain_text("Ana", timeout=30_000)
