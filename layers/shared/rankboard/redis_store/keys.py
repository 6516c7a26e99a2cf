"""The name of every Redis key. A partition's keys share a hash tag, and so one slot."""

from msgspec import Raw, Struct, msgpack
from redis.crc import key_slot

from rankboard.domain.board import Board, BoardRef
from rankboard.domain.board_layout import IndexLayout
from rankboard.domain.period import Period

MAX_CACHED_PERIODS = 32

# No board id contains "#".
GLOBAL_HASH_TAG = "#all"
BOARD_REGISTRY = "rb:{#all}:boards"
ERASURE_SECRET = "rb:{#all}:erasure-secret"
ERASURE_INDEX = "rb:{#all}:erased"
PENDING_ERASURES = "rb:{#all}:erasing"
PENDING_UPDATES = "rb:{#all}:player-updates"
GAME_BANS = "rb:{#all}:bans"
GAME_BAN_INDEX = "rb:{#all}:ban-index"
GAME_BAN_FINGERPRINTS = "rb:{#all}:ban-fingerprints"
MEMORY_RESERVATIONS = "rb:{#all}:reservations"
WEBHOOKS = "rb:{#all}:webhooks"
GLOBAL_STATE = "rb:{#all}:state"
# Set by `rankboard serve`: the directory or bucket that has this Redis's archives.
STORAGE_ID = "rb:{#all}:storage"
MAINTENANCE_REPORT = "rb:{#all}:maintenance-report"
ENDED_SESSION_PREFIX = "rb:{#all}:ended-session:"
SENT_FORM_PREFIX = "rb:{#all}:sent-form:"
GLOBAL_SLOT = key_slot(BOARD_REGISTRY.encode())
TEMPLATES = "rb:{#all}:templates"
TEMPLATE_BOARDS = "rb:{#all}:template-boards"
UNCONFIRMED_BOARDS = "rb:{#all}:unconfirmed-boards"
# This slot is half of all slots away from GLOBAL_SLOT, and so on another shard.
NEW_BOARDS = "rb:{#new-178}:boards"
NEW_BOARDS_SLOT = key_slot(NEW_BOARDS.encode())

# The fields of the definitions hash. After a board's field, the suffix names its transition's.
CURRENT_FIELD = "current"
TRANSITION_SUFFIX = ".transition"

# The name in a script's `--#keys` directive -> the suffix of the stored key.
BOARD_KEY_SUFFIXES = {
    "ARCHIVES": "archives",
    "ATTEMPTS": "attempts",
    "ATTEMPTS_EXPIRY": "attempts-expiry",
    "BANS": "bans",
    "BAN_DETAILS": "ban-details",
    "CATALOG": "catalog",
    "DIVISIONS": "divisions",
    "HISTORY": "history",
    "HISTORY_EXPIRY": "history-expiry",
    "HTML_CACHE": "pages",
    "IMPORTS": "imports",
    "JOURNAL": "journal",
    "MEMBERSHIPS": "memberships",
    "OUTBOX": "outbox",
    "OUTBOX_OVERFLOW": "outbox-overflow",
    "OVERTAKES": "overtakes",
    "PERIOD_FLAGS": "period-flags",
    "RANK_SNAPSHOT": "rank-snapshot",
    "RECENT_ERASURES": "recent-erasures",
    "RECENT_RENAMES": "recent-renames",
    "STATE": "state",
    "STORED_PERIODS": "held",
}
# A period's keys are its entries, its live index if it needs one and, during a rebuild, the
# secondary index and the progress. take_period_keys and get_building_keys expect this order.
_ENTRY_KEY_SUFFIXES = ("ranking", "records")
_INDEX_KEY_SUFFIXES = ("distinct", "members", "group-ranking", "group-records")
_NAMES_KEY_SUFFIX = "names"
_PROGRESS_KEY_SUFFIX = "backfill"
# In the order of take_staging_keys in includes/import_staging.lua.
_IMPORT_QUEUE_SUFFIXES = ("moved", "unseated", "file-groups")


def get_board_slot(board_id: str) -> int:
    return key_slot(board_id.encode())


def build_definitions_key(board_id: str) -> str:
    return f"rb:{{{board_id}}}:definitions"


def get_definition_field(board: Board) -> str:
    return board.incarnation if board.is_deleted else CURRENT_FIELD


def build_state_key(ref: BoardRef) -> str:
    return build_ref_key(ref, "STATE")


def build_ref_key(ref: BoardRef, key_name: str) -> str:
    return build_board_prefix(ref) + BOARD_KEY_SUFFIXES[key_name]


def build_records_key(board_prefix: str, period_id: str) -> str:
    """The same as PeriodKeys.records_key, without the board's definition."""
    return f"{board_prefix}period:{period_id}:records"


def build_board_prefix(ref: BoardRef) -> str:
    """For partition 0, or for the result of `build_partition_ref`."""
    return f"rb:{{{ref.board_id}}}:{ref.incarnation}:"


def build_partition_ref(ref: BoardRef, partition: int, partition_count: int) -> BoardRef:
    """Return a ref whose id is the partition's hash tag, for the functions of this module."""
    if partition == 0:
        return ref
    from rankboard.redis_store.partition_tags import build_hash_tag

    return BoardRef(build_hash_tag(ref.board_id, partition, partition_count), ref.incarnation)


class PeriodKeys(Struct, frozen=True):
    """A period's keys, and the period as a script argument, before and after its grace ends."""

    keys: tuple[str, ...]
    packed_period: Raw
    packed_closed_period: Raw

    @property
    def records_key(self) -> str:
        return self.keys[1]

    @property
    def members_key(self) -> str:
        return self.keys[3]


class BoardKeys:
    def __init__(self, board: Board, partition: int = 0) -> None:
        self._board = board
        self.partition_ref = build_partition_ref(board.ref, partition, board.definition.partitions)
        self._prefix = build_board_prefix(self.partition_ref)
        self._period_suffixes = _list_period_suffixes(board)
        self.slot = get_board_slot(self.partition_ref.board_id)
        self._keys_by_period_id: dict[str, PeriodKeys] = {}

    def get_period_keys(self, period: Period) -> PeriodKeys:
        if (period_keys := self._keys_by_period_id.get(period.id)) is None:
            if len(self._keys_by_period_id) >= MAX_CACHED_PERIODS:
                self._keys_by_period_id.clear()
            period_keys = self._keys_by_period_id[period.id] = self._build_period_keys(period)
        return period_keys

    def build_board_key(self, suffix: str) -> str:
        return self._prefix + suffix

    def build_period_arguments(self, periods: list[Period]) -> tuple[list[str], list[Raw]]:
        """Return the keys and the packed periods that take_period_key_list expects."""
        key_list = [self.get_period_keys(period) for period in periods]
        keys = [key for period_keys in key_list for key in period_keys.keys]
        return keys, [period_keys.packed_period for period_keys in key_list]

    def build_records_key(self, period: Period) -> str:
        return f"{self._prefix}period:{period.id}:{_ENTRY_KEY_SUFFIXES[1]}"

    def build_staged_period_keys(self, import_id: str) -> tuple[str, ...]:
        return tuple(self.build_staging_keys(import_id)[: len(self._period_suffixes)])

    def build_staging_keys(self, import_id: str) -> list[str]:
        suffixes = (*self._period_suffixes, *_IMPORT_QUEUE_SUFFIXES)
        return [f"{self._prefix}import:{import_id}:{suffix}" for suffix in suffixes]

    def build_import_report_key(self, import_id: str) -> str:
        return f"{self._prefix}import:{import_id}:report"

    def build_idempotency_key(self, scope: bytes, request_id: bytes) -> str:
        return f"{self._prefix}receipt:{self._board.compute_keyed_hash(scope + b'\0' + request_id)}"

    def build_rate_limit_key(self, player: bytes, minute: int) -> str:
        return f"{self._prefix}allowance:{self._board.compute_keyed_hash(player)}:{minute}"

    def build_batch_key(self, request_token: str) -> str:
        return f"{self._prefix}batch:{request_token}"

    def _build_period_keys(self, period: Period) -> PeriodKeys:
        # Import jobs store these fields.
        period_fields = {"id": period.id, "kind": period.kind, "ends": period.end_micros}
        if ties := self._board.layout.sealed_ties.get(period.id):
            period_fields["ties"] = ties
        if self._board.is_detached(period):
            period_fields["is_detached"] = True
        prefix = f"{self._prefix}period:{period.id}:"
        return PeriodKeys(
            tuple(prefix + suffix for suffix in self._period_suffixes),
            Raw(msgpack.encode(period_fields)),
            Raw(msgpack.encode(period_fields | {"is_closed": True})),
        )


def _list_period_suffixes(board: Board) -> list[str]:
    suffixes = [*_ENTRY_KEY_SUFFIXES, *list_index_suffixes(board, board.layout.live)]
    if board.layout.secondary:
        suffixes += [*list_index_suffixes(board, board.layout.secondary), _PROGRESS_KEY_SUFFIX]
    return suffixes


def list_index_suffixes(board: Board, index: IndexLayout) -> list[str]:
    content = board.get_content(index)
    has_dense_ties = "dense" in (content.ties, *board.layout.sealed_ties.values())
    is_needed = board.codec.grouping_names or has_dense_ties or content.has_names
    if index is board.layout.live and not is_needed:
        return []
    suffixes = (
        (*_INDEX_KEY_SUFFIXES, _NAMES_KEY_SUFFIX) if content.has_names else _INDEX_KEY_SUFFIXES
    )
    prefix = f"index-{index.generation}:" if index.generation else ""
    return [prefix + suffix for suffix in suffixes]
