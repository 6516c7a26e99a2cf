"""Sends the same requests to Rankboard and to its peers, and checks that the replies agree."""

import json
from collections.abc import Iterator, Mapping
from itertools import cycle
from statistics import median
from typing import NamedTuple

from benchmarks.boards import BenchmarkBoard
from benchmarks.invocations import HttpInvocation, Json, check_result
from benchmarks.peer_processes import PeerCaller
from benchmarks.players import format_player_id
from support.servers import RedisServer

RANKBOARD = "Rankboard"
BATCH_SIZE = 100
FRIEND_COUNT = 100


class Operation(NamedTuple):
    label: str
    path: str
    peer_method_name: str
    query: Json | None = None
    is_improvement: bool = True
    is_minimal: bool = False
    # Each request takes the next of these.
    limits: Iterator[int] | None = None

    def build_request(self, board: BenchmarkBoard) -> Json:
        if self.limits:
            return {"limit": next(self.limits)}
        if self.query:
            return self.query
        if self.peer_method_name == "get_friends":
            indexes = [board.players.choose_index() for _ in range(FRIEND_COUNT)]
            return {"players": list(map(format_player_id, indexes))}
        if self.path == "/scores/batch":
            indexes = [board.players.choose_index() for _ in range(BATCH_SIZE)]
            return {"scores": list(map(board.build_submission, indexes))}
        player_index = board.players.choose_index()
        if self.path == "/scores":
            return board.build_submission(player_index, self.is_improvement)
        return {"player": format_player_id(player_index)}

    def build_invocation(self, board: BenchmarkBoard, request: Json) -> HttpInvocation:
        if not self.path.startswith("/scores") and "players" not in request:
            return board.build_invocation("GET", self.path, **request)
        invocation = board.build_invocation("POST", self.path, request)
        if self.is_minimal:
            invocation.event["headers"] |= {"prefer": "return=minimal"}
        return invocation


class Row(NamedTuple):
    total: int
    rank: int
    id: str
    name: str | None
    score: object


class Timing(NamedTuple):
    seconds: float
    # The time in EVALSHA, which is all of the Redis time of both versions of Rankboard.
    script_seconds: float


SUBMIT = Operation("submit, a new best", "/scores", "submit_score")
RANK = Operation("rank", "/rank", "get_rank")
AROUND = Operation("around, 11 rows", "/around", "get_around")
BATCH = Operation(f"batch of {BATCH_SIZE}", "/scores/batch", "submit_batch")
MINIMAL_BATCH = BATCH._replace(label=f"{BATCH.label}, minimal reply", is_minimal=True)
FRIENDS = Operation(f"{FRIEND_COUNT} friends", "/rank", "get_friends")
TOP_10 = Operation("top 10", "/top", "get_top", {"limit": 10})
TOP_100 = Operation("top 100", "/top", "get_top", {"limit": 100})
# The requests of the geometric mean.
MAIN_OPERATIONS = [SUBMIT, RANK, TOP_10, TOP_100, AROUND]
OPERATIONS = [
    # Improvements are measured separately: the median of a bimodal 50:50 mix is unstable.
    SUBMIT,
    Operation("submit, no improvement", "/scores", "submit_score", is_improvement=False),
    Operation("submit, a new best (peers tuned)", "/scores", "submit_score_tuned"),
    Operation(
        "submit, no improvement (peers tuned)",
        "/scores",
        "submit_score_tuned",
        is_improvement=False,
    ),
    RANK,
    TOP_10,
    TOP_100,
    # Each page differs from the last, so Rankboard decodes it as if its rows had just changed.
    Operation("top 80 to 120, never cached", "/top", "get_top", limits=cycle(range(80, 121))),
    AROUND,
]


class Comparison(NamedTuple):
    server: RedisServer
    board: BenchmarkBoard
    peers: Mapping[str, PeerCaller]

    def measure_operation(
        self, operation: Operation, round_count: int, request_count: int
    ) -> dict[str, Timing]:
        """Return each implementation's medians, after a warm-up round.

        Each round sends `request_count` requests to all of them, and reverses their order.
        """
        names = [RANKBOARD, *self.peers]
        durations: dict[str, list[float]] = {name: [] for name in names}
        script_durations: dict[str, list[float]] = {name: [] for name in names}
        for _ in range(round_count + 1):
            requests = [operation.build_request(self.board) for _ in range(request_count)]
            bodies = {}
            names.reverse()
            for name in names:
                initial_seconds = self._read_script_seconds()
                results = self._send_requests(name, operation, requests)
                script_seconds = self._read_script_seconds() - initial_seconds
                script_durations[name].append(script_seconds / request_count)
                durations[name] += [seconds for seconds, _ in results]
                bodies[name] = [json.loads(body) for _, body in results]
            for name in self.peers:
                for peer_body, body in zip(bodies[name], bodies[RANKBOARD], strict=True):
                    _check_same_reply(operation, peer_body, body)
        return {
            name: Timing(median(seconds[request_count:]), median(script_durations[name][1:]))
            for name, seconds in durations.items()
        }

    def _send_requests(
        self, name: str, operation: Operation, requests: list[Json]
    ) -> list[tuple[float, str]]:
        if name != RANKBOARD:
            return self.peers[name]("time_requests", operation.peer_method_name, requests)
        invocations = [operation.build_invocation(self.board, request) for request in requests]
        results = [invocation.run() for invocation in invocations]
        return [(seconds, response["body"]) for seconds, response in results]

    def _read_script_seconds(self) -> float:
        return self.server.admin.info("commandstats")["cmdstat_evalsha"]["usec"] / 1e6


def _check_same_reply(operation: Operation, peer_body: Json, body: Json) -> None:
    peer_results, results = peer_body.get("results", [peer_body]), body.get("results", [body])
    for peer_result, result in zip(peer_results, results, strict=True):
        if operation.is_minimal:
            check_result(result.get("player") == peer_result["player"], peer_result, result)
            continue
        peer_rows, rows = _extract_rows(peer_result), _extract_rows(result)
        # At the last rank `leaderboard` truncates its window, whereas Rankboard shifts it.
        if operation is AROUND and rows[-1].rank == rows[-1].total:
            rows = rows[-len(peer_rows) :]
        check_result(rows and peer_rows == rows, peer_result, result)


def _extract_rows(body: Json) -> list[Row]:
    return [
        Row(
            ranking["total"],
            entry["rank"],
            entry.get("player") or entry.get("member") or entry["group"],
            entry.get("name") or entry.get("member_data"),
            entry["score"],
        )
        for ranking in body.get("standings", [body])
        for entry in ranking.get("entries") or [ranking["entry"]]
    ]
