"""Every read of a partitioned board equals that of an unpartitioned one with the same entries."""

import random
import re

import pytest

from rankboard.domain.board import compute_partition
from rankboard.redis_store import rank_snapshots
from rankboard.redis_store.partitioned import offsets
from support.twin_boards import TwinBoards, find_players, normalize

pytestmark = pytest.mark.parametrize("redis_deployment", ["standalone"], indirect=True)

LEVELS = [{"id": "gold", "cutoff": 10}, {"id": "silver", "cutoff": 50}, {"id": "bronze"}]


def create_items(rng, players, max_score):
    return [
        {
            "player": player,
            "score": rng.randint(0, max_score),
            "name": rng.choice(["Ana", "Émile", "emma", "Zoë"]),
            "groups": {"team": rng.choice(["red", "re", None])},
        }
        for player in players
    ]


@pytest.mark.parametrize(
    ("partition_count", "ties", "order", "is_skewed"),
    [(3, "first", "desc", False), (16, "shared", "asc", False), (4, "shared", "desc", True)],
)
def test_reads_equal_those_of_one_partition(
    service, monkeypatch, partition_count, ties, order, is_skewed
):
    monkeypatch.setattr(offsets, "SAMPLE_COUNT", 8)
    monkeypatch.setattr(offsets, "MAX_SKIPPED_ROWS", 6)
    rng, players = random.Random(partition_count), [f"p{number}" for number in range(400)]
    if is_skewed:
        players = find_players(2, partition_count, 390) + find_players(1, partition_count, 10)
    twins = TwinBoards(
        service,
        partition_count,
        ties=ties,
        columns=[{"order": order}],
        groups={"team": {}},
        tiers={"by": "percent", "levels": LEVELS} | ({"within": "team"} if is_skewed else {}),
        name_search=True,
    )
    for path, query in (("/top", {}), ("/distribution", {}), ("/around", {"player": "p1"})):
        assert twins.get(path, **query)["total"] == 0
    twins.submit_all(create_items(rng, players, 30))
    assert twins.get("/top", limit=1000)["total"] == 400
    ends = [twins.get("/top", reverse=flag)["entries"][1]["player"] for flag in ("true", "false")]

    for player in [*ends, "absent", *rng.sample(players, 12)]:
        scope = {"group": rng.choice([None, None, "team", "team:red"])}
        own_scope = scope | {"player": player}
        low, high = sorted([rng.randint(-1, 31), rng.randint(-1, 31)])
        bounds = rng.choice([{}, {"min_score": low, "max_score": high}])
        query = own_scope | bounds | {"reverse": rng.choice(["true", "false"])}
        query["limit"] = rng.choice([1, 7, 60])
        for offset in (0, 3, rng.randint(7, 120), rng.randint(7, 420)):
            pages = twins.call("GET", "/top", offset=offset, **query)
            pages = twins.follow_cursors("/top", pages, "next_cursor", 1, **query)
            twins.follow_cursors("/top", pages, "previous_cursor", 2, **query)
        twins.get("/rank", **own_scope)
        twins.get("/around", radius=rng.choice([0, 2, 40]), **own_scope)
        twins.get("/rank", score=low, **(own_scope if scope["group"] == "team" else scope))
        twins.get("/distribution", buckets=rng.choice([1, 7, 200]), **own_scope)
        twins.call("POST", "/rank", {"players": [player, *rng.sample(players, 20)]})
    for name in ("e", "ZO", "x"):
        pages = twins.call("GET", "/players", name=name, limit=60)
        twins.follow_cursors("/players", pages, "next_cursor", 5, name=name, limit=60)
    results = service.call(
        "POST", "/ranks", {"player": players[0], "boards": ["single", "multiple"]}
    )
    assert normalize(results["results"][0]) == normalize(results["results"][1])


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_distribution_is_exact_at_the_int64_limits(service, order):
    twins = TwinBoards(service, 3, columns=[{"order": order}])
    scores = [-(2**63), -1, 0, 2**62, 2**63 - 1]
    twins.submit_all([{"player": f"p{score}", "score": score} for score in scores])
    for bucket_count in (1, 2, 7):
        assert twins.get("/distribution", buckets=bucket_count)["total"] == 5


@pytest.mark.parametrize("ties", ["first", "shared"])
def test_movement_equals_that_of_one_partition(service, monkeypatch, ties):
    monkeypatch.setattr(rank_snapshots, "BATCH_SIZE", 7)
    rng, players = random.Random(1), [f"p{number}" for number in range(40)]
    definition = {"periods": ["daily", "all-time"], "operator": "sum", "groups": {"team": {}}}
    twins = TwinBoards(service, 3, movement=True, ties=ties, keep=1, **definition)

    def read_rank_changes():
        for period in ("daily", "all-time"):
            twins.get("/top", period=period, group="team:red")
            twins.get("/around", period=period, player="p1")
            twins.get("/rank", period=period, player="p2")
            twins.call("POST", "/rank", {"players": players}, period=period)
            yield from (row["rank_change"] for row in twins.get("/top", period=period)["entries"])

    changes = set()
    for _ in range(3):
        changes.update(read_rank_changes())
        twins.call("POST", "/scores", {"player": "p3", "score": 9})
        changes.update(read_rank_changes())
        twins.submit_all(create_items(rng, rng.sample(players, 30), 5))
        changes.update(read_rank_changes())
        service.clock.advance(days=1)
    assert min(changes - {None}) < 0 < max(changes - {None})


def test_reads_of_a_retained_period_allow_an_empty_partition(service):
    twins = TwinBoards(service, 16, keep=1)
    twins.submit_all([{"player": "ana", "score": 1}, {"player": "bo", "score": 2}])
    for expected_code in (None, "archived"):
        service.clock.advance(days=1)
        service.run_nightly_reset()
        for path in ("/top", "/rank", "/around", "/distribution"):
            _, response = twins.call("GET", path, period="2027-01-05", player="ana")
            assert response.get("code") == expected_code


def get_rows_html(service, path, **query):
    response = service.request("GET", path, **query)
    assert response.status == 200, response
    return [
        re.sub(r"<[^>]*>", " ", row).split()
        for row in re.findall(r"<tr.*?</tr>", response.text, re.DOTALL)
    ]


def test_html_equals_that_of_one_partition(service, monkeypatch):
    monkeypatch.setattr(offsets, "MAX_SKIPPED_ROWS", 6)
    twins = TwinBoards(service, 3, public=True, public_ids=True, ties="shared", groups={"team": {}})
    twins.submit_all(create_items(random.Random(1), [f"p{number}" for number in range(60)], 20))
    for path, queries in {
        "/public/{}": [{}, {"rank": 30}, {"rank": 999}, {"offset": 9, "viewer": "p7"}],
        "/boards/{}/table": [
            {"limit": 3, "viewer": "p7", "include_viewer": "true"},
            {"player": "p7", "radius": 2},
            *({"group": "team", "player": f"p{number}"} for number in range(6)),
        ],
    }.items():
        # The second request of each pair is served from the cache.
        for query in queries * 2:
            expected, actual = (
                get_rows_html(service, path.format(board.id), **query) for board in twins.boards
            )
            assert actual == expected


@pytest.mark.parametrize("path", ["/public/coins", "/boards/coins/table"])
def test_html_cache_is_invalidated_by_a_ban_in_any_partition(service, path):
    board = service.create_board(partitions=3, public=True)
    players = [find_players(partition, 3, 1)[0] for partition in range(3)]
    for player in [*players, "last"]:
        board.submit(player, 1, name=f"name-{player}-")
    for player in players:
        response = service.request("GET", path)
        assert f"name-{player}-" in response.text
        headers = {"if-none-match": response.headers["etag"]}
        service.round_trips.clear()
        assert service.request("GET", path, headers=headers).status == 304
        assert len(service.round_trips) == 1
        board.call("PUT", "/bans", player=player)
        response = service.request("GET", path, headers=headers)
        assert response.status == 200
        assert f"name-{player}-" not in response.text


def test_export_lists_every_ranked_player_once(service):
    board = service.create_board(partitions=16)
    board.submit_all({f"p{number}": number for number in range(100)})
    board.call("PUT", "/bans", player="p0")
    players, cursor = [], None
    while not players or cursor:
        page = board.call("GET", "/export", cursor=cursor)
        players += [row["id"] for row in page["rows"]]
        cursor = page["next_cursor"]
    assert sorted(players) == sorted(f"p{number}" for number in range(1, 100))


@pytest.mark.parametrize("order", ["asc", "desc"])
@pytest.mark.parametrize("shape", ["skewed", "tied", "limits"])
def test_distribution_of_many_rows_is_exact_after_any_change(service, order, shape):
    rng, players = random.Random(shape), [f"p{number}" for number in range(3000)]
    twins = TwinBoards(service, 3, columns=[{"order": order}], operator="latest")

    def choose_score(player):
        if shape == "skewed":
            return rng.randrange(10**6) + 10**6 * compute_partition(player.encode(), 3)
        tied_scores = [0, 500] if shape == "tied" else [-(2**63), 2**63 - 1]
        return rng.choice([*tied_scores, rng.randrange(-100, 1000)])

    for changed_count in (3000, 0, 20, 1500):
        rows = [
            f"{player},{choose_score(player)}\n" for player in rng.sample(players, changed_count)
        ]
        for board in twins.boards if rows else ():
            board.run_import("".join(["player,score\n", *rows]), mode="merge")
        assert twins.get("/distribution", buckets=rng.choice([1, 7, 200]))["total"] == 3000
