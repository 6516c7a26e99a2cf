"""The inputs of an import's parser that a live change could otherwise alter between two runs."""

from typing import Self

from msgspec import Struct, json, structs

from rankboard.domain.board import Board
from rankboard.domain.board_definition import Grouping
from rankboard.domain.grouping_slots import GroupingSlots
from rankboard.domain.import_job import ImportJob


class ImportParsing(Struct, frozen=True):
    """A resumed import skips its staged chunks, so every run must split the file the same way."""

    chunk_size: int
    groups: dict[str, Grouping]
    slots: GroupingSlots
    # From 2, the sorted runs grow, and neighboring rows are sorted by their groups.
    order_version: int = 1

    @classmethod
    def create(cls, board: Board, chunk_size: int) -> Self:
        return cls(chunk_size, board.definition.groups, board.codec.slots, order_version=2)

    @classmethod
    def from_job(cls, job: ImportJob, board: Board, default_chunk_size: int) -> Self:
        if job.parsing_json is None:
            return cls(default_chunk_size, board.definition.groups, board.codec.slots)
        return json.decode(job.parsing_json, type=cls)

    def apply_to(self, board: Board) -> Board:
        """Return `board` with the groupings that it had when the import was created."""
        definition = structs.replace(board.definition, groups=self.groups)
        return structs.replace(board, definition=definition, grouping_slots=self.slots)
