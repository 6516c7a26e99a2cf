"""One process's filter of the game-wide bans, which keeps a submission at one round trip.

A script cannot read the bans, which are in another slot. So a submission states the version that it
was checked against, and a board that has a newer one rejects it.
"""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from msgspec import Struct, structs

from rankboard.domain.erasure import hash_player
from rankboard.domain.errors import ConcurrentUpdateError
from rankboard.redis_store import keys
from rankboard.redis_store.pipeline import Pipeline, Task
from rankboard.redis_store.script_loader import load_script

FINGERPRINT_SIZE = 4
MAX_REFRESH_COUNT = 10
# The first item of a script's reply. The second is the board's version.
OUTDATED_REPLY = b"outdated_bans"


class BanCheck(NamedTuple):
    version: int = 0
    banned_players: frozenset[bytes] = frozenset()


_NO_BANS = BanCheck()


class _Snapshot(Struct):
    version: int = 0
    epoch: bytes = b""
    secret: bytes = b""
    byte_count: int = 0
    # Of every player who has been banned. Snapshots of one epoch share the set, which only grows.
    fingerprints: set[int] = set()
    # The results of exact lookups, which are at least as new as `version`.
    ban_states: dict[bytes, bool] = {}

    def find_match(self, player: bytes) -> str | None:
        """Return the player's hash if it matches a fingerprint."""
        player_hash = hash_player(self.secret, player)
        fingerprint = int.from_bytes(get_fingerprint(player_hash), sys.byteorder)
        return player_hash if fingerprint in self.fingerprints else None


class GameBanCache:
    """Concurrent requests share it, so each works on one snapshot, which a refresh replaces."""

    def __init__(self) -> None:
        self._snapshot = _Snapshot()

    def check_player(self, player: bytes) -> BanCheck | None:
        """Return None if the player matches the filter, and so needs `create_check_task`."""
        snapshot = self._snapshot
        if not snapshot.version:
            return _NO_BANS
        return None if snapshot.find_match(player) else BanCheck(snapshot.version)

    def create_checked_task(
        self,
        players: Mapping[int, bytes],
        run_items: Callable[[list[int], BanCheck], Task[dict[int, Any]]],
    ) -> Task[dict[int, Any]]:
        """Run the item of each index in `players`, and again those whose check was outdated."""
        indexes, replies = list(players), dict[int, Any]()
        for _ in range(MAX_REFRESH_COUNT):
            check = yield from self.create_check_task(players[index] for index in indexes)
            replies |= yield from run_items(indexes, check)
            if not (indexes := list_indexes_with_outcome(replies, (OUTDATED_REPLY,))):
                return replies
            yield from self.create_refresh_task(replies[indexes[-1]][1])
        raise ConcurrentUpdateError("the game-wide bans changed during every attempt; retry")

    def create_check_task(self, players: Iterable[bytes]) -> Task[BanCheck]:
        """It needs a round trip only for a match of the filter that it has not looked up yet."""
        snapshot = self._snapshot
        if not snapshot.fingerprints:
            return BanCheck(snapshot.version)
        matches = {player: match for player in players if (match := snapshot.find_match(player))}
        if unknown_players := [player for player in matches if player not in snapshot.ban_states]:
            commands = [(b"HEXISTS", keys.GAME_BANS, matches[player]) for player in unknown_players]
            yield (pipeline := Pipeline(keys.GLOBAL_SLOT, commands))
            states = map(bool, pipeline.get_replies())
            snapshot.ban_states.update(zip(unknown_players, states, strict=True))
        return BanCheck(snapshot.version, frozenset(filter(snapshot.ban_states.get, matches)))

    def create_refresh_task(self, min_version: int) -> Task[None]:
        old = self._snapshot
        if old.version >= min_version:
            return
        script_keys = (keys.GLOBAL_STATE, keys.GAME_BAN_FINGERPRINTS, keys.ERASURE_SECRET)
        sha = load_script("read_ban_fingerprints").sha
        command = (b"EVALSHA", sha, len(script_keys), *script_keys, old.epoch, old.byte_count)
        yield (pipeline := Pipeline(keys.GLOBAL_SLOT, (command,)))
        version, epoch, secret, packed = pipeline.get_replies()[0]
        if int(version) < min_version:
            # Redis has lost bans. Their restore hides any entry that is accepted until then.
            new = structs.replace(old, version=min_version)
        else:
            base = old if epoch == old.epoch else _Snapshot()
            base.fingerprints.update(memoryview(packed).cast("I"))
            byte_count = base.byte_count + len(packed)
            new = _Snapshot(int(version), epoch, secret, byte_count, base.fingerprints)
        if new.version > self._snapshot.version:
            self._snapshot = new


def list_indexes_with_outcome(replies: Mapping[int, Any], outcomes: tuple[bytes, ...]) -> list[int]:
    """A reply that is not a list is that of an applied item."""
    return [
        index
        for index, reply in replies.items()
        if isinstance(reply, list) and reply[0] in outcomes
    ]


def get_fingerprint(player_hash: str) -> bytes:
    return bytes.fromhex(player_hash[: 2 * FINGERPRINT_SIZE])
