"""Random moderation, live changes, corrections and restores on two boards and their models."""

import random
from contextlib import nullcontext
from datetime import timedelta

from rankboard.clock import to_datetime
from rankboard.domain.board import MAX_CLOCK_SKEW_MICROS
from support.backups import flush_redis, replace_installation, run_backup, run_restore
from support.board_model import BoardModel, ScoreEvent
from support.board_model_options import DEFAULT_OPTIONS
from support.board_model_reads import assert_editions_match, assert_period_matches
from support.corrections import correct_period
from support.index_rebuild import defer_rebuild
from support.service import BoardClient

PLAYERS = ["a", "ab", "b", "c", "z", "李"]
NAMES = ["Émile", "EMMA", "emma", "Eve", "Zoë"]
KINDS = ["daily", "weekly", "all-time"]
GROUPINGS = {
    "team": {"total": "sum"},
    "clan": {"total": "mean"},
    "league": {"total": "sum", "size": 3},
}
CUTOFFS_BY_RULE = {"rank": [1, 2], "percent": [34, 60], "score": [3, 1]}
HISTORY_LENGTH = 4


class GameModel:
    """Each operation changes the service and the models, and takes a BoardModel and a player."""

    def __init__(self, service, operator, seed, backup_path, options=DEFAULT_OPTIONS):
        self.service, self.rng, self.backup_path = service, random.Random(seed), backup_path
        self.game_bans, self.has_pending_erasure = set(), False
        # The last accepted submission, by board id and player, while it can be retried.
        self.retryable_submissions = {}
        self.ties, self.groupings = options.list_ties(), options.filter_groupings(GROUPINGS)
        definition = {
            "operator": operator,
            "periods": KINDS,
            "ties": self.rng.choice(self.ties),
            "groups": {"team": self.groupings["team"]},
            "tiers": None,
            "name_search": True,
            "history": HISTORY_LENGTH,
            "grace_minutes": 0,
            "keep": 2,
            "max_submissions": 3,
        } | options.get_definition_fields()
        # A Saturday, so that a week ends soon.
        service.clock.set("2027-01-09T12:00:00Z")
        service.create_board("coins", **definition)
        service.call("PUT", "/templates/level", definition)
        self.boards = [
            BoardModel(BoardClient(service, board_id), definition, self.game_bans, self.get_now)
            for board_id in ("coins", "level-1")
        ]
        for board in self.boards:
            self.submit_score(board, PLAYERS[0])

    def get_now(self):
        return to_datetime(self.service.clock())

    def choose_groups(self, board):
        groupings = sorted(board.definition["groups"].keys() - {"league"})
        return {name: self.rng.choice(["red", "red", "blue", None]) for name in groupings}

    def choose_unsealed_period(self, board):
        periods = board.list_unsealed_periods()
        return self.rng.choice(
            [item for item in periods if item.is_readable and item.entries]
            or board.list_running_periods()
        )

    def submit_score(self, board, player):
        rng, now = self.rng, self.get_now()
        name = rng.choice([None, rng.choice(NAMES)])
        groups = rng.choice([{}, self.choose_groups(board)])
        event = ScoreEvent((rng.randint(-1, 3),), now, now)
        fields = {"name": name, "groups": groups or None, "id": f"{rng.random()}"}
        if not name and not groups and now.minute and rng.random() < 0.5:
            event.achieved_at = event.submitted_at = now.replace(second=0) - timedelta(seconds=0.5)
            fields["achieved_at"] = event.achieved_at
        status = board.submit_score(player, event, groups, name)
        submission = {"player": player, "score": board.format_score(event.score)} | fields
        board.client.call("POST", "/scores", submission, expect=status)
        if status == 200:
            self.retryable_submissions[board.client.id, player] = submission

    def retry_submission(self, board, player):
        submission = self.retryable_submissions.get((board.client.id, player))
        if submission and player not in board.banned_players:
            items = [submission | {"board": board.client.id}]
            [result] = self.service.call("POST", "/scores", {"scores": items})["results"]
            assert result.get("duplicate"), result

    def change_groups(self, board, player):
        if groups := self.choose_groups(board):
            board.client.call("PUT", "/members", {"groups": groups}, player=player)
            board.change_groups(player, groups)

    def void_submission(self, board, player):
        retained = list(enumerate(board.histories.get(player, []), 1))[-HISTORY_LENGTH:]
        listed = board.client.call("GET", "/history", player=player)["submissions"]
        assert [(item["sequence"], item["score"], item["voided"]) for item in listed] == [
            (sequence, *event.score, event.is_voided) for sequence, event in reversed(retained)
        ]
        if retained:
            sequence, event = self.rng.choice(retained)
            board.client.call("DELETE", f"/history/{sequence}", player=player)
            board.void_event(player, event)

    def set_score(self, board, player):
        period, score, now = (
            self.choose_unsealed_period(board),
            self.rng.randint(0, 4),
            self.get_now(),
        )
        entry = board.get_or_create_entry(period, player, board.find_last_name(player))
        body, achieved_at = {"score": score}, min(now, period.ends_at - timedelta(seconds=1))
        if entry.events:
            achieved_at = board.replay_entry(entry).achieved_at
        else:
            body["achieved_at"] = achieved_at
        board.client.call("PUT", "/scores", body, player=player, period=period.id)
        entry.events = [ScoreEvent((score,), achieved_at, now)]

    def remove_player(self, board, player):
        board.client.call("DELETE", "/scores", player=player)
        board.remove_player(player, board.list_unsealed_periods())

    def remove_range(self, board, _player):
        period, min_score = self.choose_unsealed_period(board), self.rng.randint(0, 4)
        bounds = {"min_score": min_score, "max_score": min_score + 1}
        result = board.client.call("DELETE", "/scores", period=period.id, **bounds)
        players = [
            player
            for player, entry in period.entries.items()
            if min_score <= board.replay_entry(entry).score[0] <= min_score + 1
        ]
        assert result["removed"] == len(players)
        for player in players:
            del period.entries[player]

    def reset_period(self, board, _player):
        period = self.rng.choice(board.list_running_periods())
        board.client.call("POST", "/reset", period=period.id)
        period.entries.clear()
        period.attempt_counts.clear()

    def import_rows(self, board, _player):
        period = self.rng.choice(board.list_running_periods())
        # A row dated exactly now would be treated as undated, which skips an erased player.
        now = self.get_now() - timedelta(milliseconds=1)
        scores = {player: self.rng.randint(0, 3) for player in self.rng.sample(PLAYERS, 3)}
        lines = [f"{player},{score},{now.isoformat()}" for player, score in scores.items()]
        mode = self.rng.choice(["merge", "replace"])
        content = "\n".join(["player,score,achieved_at", *lines])
        assert board.client.run_import(content, period=period.id, mode=mode)["state"] == "done"
        rows = [(player, ScoreEvent((score,), now, now), {}) for player, score in scores.items()]
        board.import_rows(period, mode, rows)

    def toggle_board_ban(self, board, player):
        self.toggle_ban(f"/boards/{board.client.id}/bans", board.board_bans, player)

    def toggle_game_ban(self, board, player):
        # Prefer a player with a board ban, because the two kinds must be independent.
        self.toggle_ban(
            "/bans", self.game_bans, self.rng.choice([player, *sorted(board.board_bans)])
        )

    def toggle_ban(self, path, banned_players, player):
        player = self.rng.choice([player, *sorted(banned_players) * 2])
        self.service.call("DELETE" if player in banned_players else "PUT", path, player=player)
        banned_players ^= {player}
        assert len(self.service.call("GET", path)["bans"]) == len(banned_players)

    def rename_player(self, _board, player):
        name = self.rng.choice([*NAMES, ""])
        self.service.call("PATCH", "/players", {"name": name}, player=player)
        for board in self.boards:
            for period in board.periods:
                if (entry := period.entries.get(player)) and not entry.is_erased:
                    entry.name = name or None

    def erase_player(self, _board, player):
        self.service.call("DELETE", "/players", player=player)
        self.has_pending_erasure = True
        # Imports and restores skip a score that is within the clock skew of the erasure.
        self.service.clock.advance(microseconds=MAX_CLOCK_SKEW_MICROS)
        for board in self.boards:
            board.erase_player(player)
            self.retryable_submissions.pop((board.client.id, player), None)

    def change_definition(self, board, _player):
        rng, definition = self.rng, board.definition
        match rng.choice(["periods", "groups", "groups", "ties", "tiers", "name_search"]):
            case "periods":
                patch = {"periods": rng.sample(KINDS, rng.choice([2, 3]))}
                for kind in set(definition["periods"]) - set(patch["periods"]):
                    board.drop_kind(kind)
            case "groups":
                name = rng.choice(list(self.groupings))
                patch = {"groups": dict(definition["groups"])}
                if patch["groups"].pop(name, None):
                    board.drop_grouping(name)
                    patch["tiers"] = None
                else:
                    patch["groups"][name] = self.groupings[name]
            case "ties":
                patch = {"ties": rng.choice(self.ties)}
            case "tiers":
                rule, cutoffs = rng.choice(list(CUTOFFS_BY_RULE.items()))
                levels = [{"id": f"top-{cutoff}", "cutoff": cutoff} for cutoff in cutoffs]
                within = None if rule == "score" else rng.choice([None, *definition["groups"]])
                patch = {"tiers": {"by": rule, "within": within, "levels": levels}}
            case _:
                patch = {"name_search": not definition["name_search"]}
        print(patch)
        definition |= patch
        with rng.choice([defer_rebuild, nullcontext])():
            path = "/boards/coins" if board.client.id == "coins" else "/templates/level"
            self.service.call("PUT", path, definition)

    def correct_period(self, board, player):
        if periods := [period for period in board.periods if period.editions]:
            period = self.rng.choice(periods[-4:])
            entry = period.editions[-1].get(player)
            if entry and not entry.is_erased:
                result = correct_period(board.client, player, period.id)
                board.correct_period(period, player)
                assert (result["state"], result["edition"]) == ("applied", len(period.editions))
            elif player not in period.editions[0]:
                correct_period(board.client, player, period.id, expect=404)
            if not self.has_pending_erasure:
                assert_editions_match(board, period)

    def start_next_day(self, *_):
        """The previous day stays unsealed until the next maintenance run."""
        self.run_maintenance()
        self.service.clock.advance(days=1)
        self.retryable_submissions.clear()

    def run_maintenance(self, *_):
        self.service.run_nightly_reset()
        self.has_pending_erasure = False
        for board in self.boards:
            listed_periods = board.client.get_periods()
            for period in board.list_unsealed_periods():
                if period.ends_at > self.get_now():
                    continue
                if listed_periods.get(period.id, {}).get("incomplete"):
                    board.client.call("POST", f"/periods/{period.id}/finalize")
                board.seal_period(period)
            assert board.client.call("GET", "/status")["ties"] == board.definition["ties"]
            for period in [period for period in board.periods if period.editions][-3:]:
                assert_editions_match(board, period)

    def restore_backup(self, *_):
        run_backup(self.service, self.backup_path)
        replace_installation(self.service)
        run_restore(self.service, self.backup_path)
        self.backup_path.unlink()
        self.retryable_submissions.clear()

    def lose_redis_after_checkpoint(self, *_):
        """The restore must repeat the operations between the checkpoint and the loss."""
        self.service.clock.advance(hours=1)
        self.run_maintenance()
        restore_snapshot = self.service.take_redis_snapshot()
        operations = [
            *[self.void_submission, self.set_score, self.change_definition] * 2,
            self.toggle_board_ban,
            self.toggle_game_ban,
            self.remove_player,
            self.remove_range,
            self.reset_period,
            self.rename_player,
            self.erase_player,
            self.correct_period,
        ]
        players = self.rng.sample(PLAYERS, 2)
        operations = self.rng.sample(operations, self.rng.randint(1, 8))
        for operation in operations:
            board = self.run_operation(operation, player := self.rng.choice(players))
            self.assert_reads_match(board, player)
        is_rollback = self.rng.random() < 0.5
        print("rollback" if is_rollback else "flush")
        restore_snapshot() if is_rollback else flush_redis(self.service)
        self.service.run_nightly_reset()
        self.retryable_submissions.clear()
        for board in self.boards:
            for period in board.periods:
                period.is_readable &= is_rollback or not period.is_sealed

    def run_operation(self, operation, player):
        """Each is printed, so that a failure shows the operations that led to it."""
        [board] = self.rng.choices(self.boards, [4, 1])
        self.service.clock.advance(seconds=1)
        print(self.get_now(), operation.__name__, board.client.id, player)
        operation(board, player)
        for changed_board in self.boards:
            changed_board.update_group_times()
        return board

    def assert_reads_match(self, board, player):
        status = board.client.call("GET", "/status")
        for period in board.list_retained_periods():
            assert_period_matches(board, period, status, player, self.rng)


def run_model(model, step_count, excluded_operations=()):
    board_weights = {
        model.submit_score: 33,
        model.retry_submission: 3,
        model.void_submission: 8,
        model.change_definition: 10,
        model.correct_period: 8,
        model.set_score: 4,
        model.toggle_board_ban: 3,
        model.change_groups: 2,
        model.import_rows: 2,
        model.remove_range: 2,
        model.remove_player: 1,
        model.reset_period: 1,
    }
    game_weights = {
        model.toggle_game_ban: 3,
        model.rename_player: 4,
        model.start_next_day: 3,
        model.run_maintenance: 2,
        model.erase_player: 1,
        model.restore_backup: 1,
        model.lose_redis_after_checkpoint: 1,
    }
    # Unlike independent draws, a shuffled list has every operation even in a short run.
    weights = {
        operation: weight
        for operation, weight in (board_weights | game_weights).items()
        if operation.__name__ not in excluded_operations
    }
    operations = []
    for _ in range(step_count):
        if not operations:
            operations = model.rng.sample(
                list(weights), sum(weights.values()), counts=weights.values()
            )
        operation, player = operations.pop(), model.rng.choice(PLAYERS)
        board = model.run_operation(operation, player)
        for changed_board in model.boards if operation in game_weights else [board]:
            model.assert_reads_match(changed_board, player)
    model.start_next_day()
    model.run_maintenance()
