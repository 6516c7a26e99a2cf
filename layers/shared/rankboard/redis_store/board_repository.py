"""Board definitions, and the registry of all boards.

Every function loads this module, so it imports transitions.py only where it needs it.
"""

from collections.abc import Iterator
from itertools import batched

from msgspec import msgpack, structs

from rankboard.domain.board import Board, BoardRef
from rankboard.domain.errors import UnknownBoardError
from rankboard.domain.exact_json import encode_json
from rankboard.domain.identifiers import SLUG_PATTERN
from rankboard.domain.template import list_covering_ids
from rankboard.redis_store import keys
from rankboard.redis_store.client import RedisClient
from rankboard.redis_store.global_keys import read_global_key, write_global_key
from rankboard.redis_store.pipeline import Command, Pipeline, Task
from rankboard.redis_store.script_loader import load_script
from rankboard.redis_store.script_runner import ScriptRunner, StaleBoardError

_REGISTRY_PAGE_SIZE = 1000
# How long a process waits for a transition, before it finishes it in place of its coordinator.
TRANSITION_POLL_DELAYS_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.15)


def find_board(client: RedisClient, board_id: str, incarnation: str | None = None) -> Board | None:
    """Return the current board with `board_id`, or the given incarnation, even if deleted."""
    if not SLUG_PATTERN.match(board_id):
        return None
    return client.run_task(create_load_task(client, board_id, incarnation))


def create_load_task(
    client: RedisClient, board_id: str, incarnation: str | None = None
) -> Task[Board | None]:
    """The same as `find_board`, for a `board_id` that is a valid slug.

    Recovery and maintenance pass `incarnation`, and never get a board whose transition has skipped
    a partition, because that one would appear to have lost data.
    """
    for delay_seconds in (*TRANSITION_POLL_DELAYS_SECONDS, None):
        board, transition = yield from _create_read_task(board_id, incarnation)
        if transition is None:
            return board
        if delay_seconds:
            client.sleep(delay_seconds)
        else:
            from rankboard.redis_store import transitions

            try:
                transitions.recover_transition(client, transition)
            except transitions.UnfinishedTransitionError:
                if incarnation:
                    raise
    return (yield from create_find_task(board_id, incarnation))


def create_find_task(board_id: str, incarnation: str | None = None) -> Task[Board | None]:
    """For a caller that runs no script, because it does not wait for a transition."""
    return (yield from _create_read_task(board_id, incarnation))[0]


def insert_board(client: RedisClient, board: Board, revisions: list[str] | None = None) -> bool:
    """Return False if another board has the id. A restore passes the partitions' `revisions`."""
    # Register first: a board that maintenance cannot find would never be archived.
    register_board(client, board.ref)
    script_keys = (keys.build_definitions_key(board.id), keys.build_state_key(board.ref))
    field = keys.get_definition_field(board)
    arguments: list[bytes | str | int] = [field, encode_json(board), get_ban_version(client)]
    transition = None
    if board.is_partitioned:
        from rankboard.redis_store import transitions

        transition = transitions.Transition.create(
            board, revisions or [""] * board.definition.partitions
        )
        transition = transition.with_decision(transitions.Decision(board))
        arguments += [
            transition.lock_revision,
            field + keys.TRANSITION_SUFFIX,
            msgpack.encode(transition),
        ]
    else:
        arguments.append(board.revision)
    command = (b"EVALSHA", load_script("create_board").sha, 2, *script_keys, *arguments)
    is_inserted = bool(client.execute(keys.get_board_slot(board.id), command))
    if is_inserted and transition:
        transitions.finish_transition(client, transition)
    return is_inserted


def get_ban_version(client: RedisClient) -> int:
    """Return the version of the game-wide bans, which is zero before the first."""
    return int(read_global_key(client, b"HGET", keys.GLOBAL_STATE, "ban_version") or 0)


def update_board(
    runner: ScriptRunner,
    updated: Board,
    usage_fingerprint: str | None = None,
    *,
    watermark: int | None = None,
) -> None:
    """Replace the runner's board. Raises StaleBoardError if `usage_fingerprint` has changed."""
    from rankboard.redis_store import transitions

    keeps_partitions = runner.board.definition.partitions == updated.definition.partitions

    def prepare_update(locked_runner: ScriptRunner) -> transitions.Decision:
        if usage_fingerprint:
            transitions.require_usage(
                locked_runner, usage_fingerprint, allows_bans=keeps_partitions
            )
        return transitions.Decision(updated, watermark=watermark)

    try:
        if runner.board.is_partitioned or updated.is_partitioned:
            transitions.run_transition(runner, prepare_update)
        else:
            command = transitions.build_update_command(
                runner, updated, usage_fingerprint, watermark
            )
            runner.run_pipeline([command])
    except StaleBoardError:
        # After a lost reply, the update that made the board stale may be this one.
        stored = find_board(runner.client, *updated.ref)
        if stored is None:
            raise UnknownBoardError from None
        if stored.revision != updated.revision:
            raise


def drop_board(runner: ScriptRunner) -> bool:
    """Delete the last keys of a deleted board. Return False if it still has periods or imports."""
    from rankboard.redis_store import period_repository, transitions

    board = runner.board
    if board.is_partitioned:
        state = period_repository.get_board_state(runner)
        if state.stored_periods or state.import_jobs:
            return False
        # Partition 0 is dropped last, so that no other one appears to have lost its keys.
        definition = structs.replace(board.definition, partitions=1)
        board = structs.replace(board, definition=definition).create_layout_revision(board.layout)
        transitions.run_transition(runner, lambda _: transitions.Decision(board))
        runner = ScriptRunner(runner.client, board)
    has_webhooks = bool(read_global_key(runner.client, b"EXISTS", keys.WEBHOOKS))
    command = transitions.build_drop_command(runner, has_webhooks=has_webhooks)
    if not runner.run_pipeline([command])[0]:
        return False
    unregister_board(runner.client, board.ref)
    return True


def mark_revision_saved(runner: ScriptRunner) -> None:
    runner.run("mark_revision_saved", {})


def register_board(client: RedisClient, ref: BoardRef) -> None:
    write_global_key(client, b"ZADD", keys.BOARD_REGISTRY, 0, format_ref(ref))


def unregister_board(client: RedisClient, ref: BoardRef) -> None:
    script_keys = (keys.BOARD_REGISTRY, keys.UNCONFIRMED_BOARDS, keys.TEMPLATE_BOARDS)
    arguments = (ref.board_id, format_ref(ref), *list_covering_ids(ref.board_id))
    command: Command = (
        b"EVALSHA",
        load_script("unregister_board").sha,
        3,
        *script_keys,
        *arguments,
    )
    client.execute(keys.GLOBAL_SLOT, command)


def iter_registered_boards(client: RedisClient, after: str = "") -> Iterator[BoardRef]:
    """Yield every incarnation that may have keys, by id. `after` is a result of format_ref."""
    while True:
        query = (f"({after}", "+", "BYLEX", "LIMIT", 0, _REGISTRY_PAGE_SIZE)
        members = read_global_key(client, b"ZRANGE", keys.BOARD_REGISTRY, *query)
        for member in members:
            after = member.decode()
            yield BoardRef(*after.split(" "))
        if len(members) < _REGISTRY_PAGE_SIZE:
            return


def list_incarnations(client: RedisClient, board_id: str) -> list[BoardRef]:
    query = (f"[{board_id} ", f"({board_id}!", "BYLEX")
    members = read_global_key(client, b"ZRANGE", keys.BOARD_REGISTRY, *query)
    return [BoardRef(*member.decode().split(" ")) for member in members]


def iter_active_boards(client: RedisClient, after_id: str | None) -> Iterator[Board]:
    """Yield the boards that are not deleted, by id."""
    # "!" sorts after the space that ends an id in the registry, and before any longer id.
    for ref in iter_registered_boards(client, f"{after_id}!" if after_id else ""):
        if (board := find_board(client, *ref)) and not board.is_deleted:
            yield board


def format_ref(ref: BoardRef) -> str:
    return " ".join(ref)


def _create_read_task(
    board_id: str, incarnation: str | None
) -> Task[tuple[Board | None, bytes | None]]:
    """Return the board, and its transition if it has one."""
    fields = [keys.CURRENT_FIELD, incarnation] if incarnation else [keys.CURRENT_FIELD]
    names = [field + suffix for field in fields for suffix in ("", keys.TRANSITION_SUFFIX)]
    command: Command = (b"HMGET", keys.build_definitions_key(board_id), *names)
    yield (pipeline := Pipeline(keys.get_board_slot(board_id), (command,)))
    for encoded, transition in batched(pipeline.get_replies()[0], 2, strict=True):
        if encoded and incarnation in (None, (board := Board.from_json(encoded)).incarnation):
            return board, transition
    return None, None
