"""Every operation through HTTP, both clients and the command line, on two installations."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from statistics import median
from string import Template

from msgspec import json

from benchmarks import feature_steps as steps
from benchmarks.environment import BenchmarkEnvironment
from benchmarks.feature_interfaces import METHODS, ROUTES, TRANSFERS, Interfaces, start_interfaces
from benchmarks.feature_steps import Step
from benchmarks.invocations import check_result
from benchmarks.players import Players, format_player_id, format_player_name
from benchmarks.report import format_table
from support.servers import reserve_port

SMALL_PLAYER_COUNT = 1000
TEAM_COUNT = 100
RUNNERS = {
    "HTTP": Interfaces.send_http,
    "Python": Interfaces.call_python,
    "TypeScript": Interfaces.call_typescript,
    "Command": Interfaces.run_command,
}
# Each sample creates a webhook, and an installation has at most 20.
REQUEST_ROUND_COUNT = 3

# The samples of a feature's operation, by interface.
type Durations = dict[tuple[str, str], dict[str, list[float]]]


def measure_features(environment: BenchmarkEnvironment) -> Iterator[str]:
    all_steps = chain(
        *(steps.IMPORT_STEPS | steps.REQUEST_STEPS | steps.DESTRUCTIVE_STEPS).values()
    )
    called_names = {step.call.partition(" ")[0] for step in all_steps}
    check_result(ROUTES.keys() <= called_names, "no step calls", ROUTES.keys() - called_names)
    player_count, directory = environment.options.player_count, environment.process_group.directory
    small = _Installation(directory / "small", SMALL_PLAYER_COUNT).measure_steps()
    large = _Installation(directory / "large", player_count).measure_steps()
    rows_by_feature: dict[str, list[str]] = {feature: [] for feature, _ in large}
    for key in sorted(large, key=lambda key: sum(map(median, large[key].values()))):
        cells = [
            _format_cell(small[key][name], large[key][name]) if name in large[key] else ""
            for name in RUNNERS
        ]
        rows_by_feature[key[0]] = [key[0], f"`{key[1]}`", *cells]
        print(*rows_by_feature[key[0]], sep=" | ", file=sys.stderr)
    yield format_table(
        "Every feature through every interface",
        f"""Milliseconds against `rankboard serve`, with {SMALL_PLAYER_COUNT:,} / {player_count:,}
        players on a board with teams, leagues, tiers, history and name search. Files, archives,
        resets and deletions use four boards of {SMALL_PLAYER_COUNT:,} /
        {_get_copy_size(player_count):,} players with teams and tiers, and run once. The rest are
        medians of {REQUEST_ROUND_COUNT}. Every operation runs, and a row shows its feature's
        slowest. HTTP is httpx with the standard JSON parser. A command is a new process.
        `findPlayer` depends on the player's rank in the archives, which differs between columns.
        A small period is archived during the request, and a large one by maintenance.""",
        ["Feature", "Operation", *RUNNERS],
        rows_by_feature.values(),
    )


class _Installation:
    def __init__(self, directory: Path, player_count: int) -> None:
        directory.mkdir()
        self._directory, self._player_count = directory, player_count
        self._durations: Durations = defaultdict(lambda: defaultdict(list))
        copy_size = _get_copy_size(player_count)
        self._variables: dict[str, object] = {
            "copy_size": copy_size,
            "csv_line_count": copy_size + 1,
            "csv": self._write_players(copy_size),
            "past": datetime.now(UTC).year - 1,
            "backup_path": directory / "game.backup",
            "toml": directory / "boards.toml",
            "jsonl": directory / "scores.jsonl",
            "receiver_url": f"http://127.0.0.1:{reserve_port()}/",
        }
        self._captures_by_sample: dict[int, dict[str, str]] = defaultdict(dict)

    def measure_steps(self) -> Durations:
        with start_interfaces(self._directory / "source") as interfaces:
            for index in range(len(RUNNERS)):
                interfaces.client.put_board(f"copy-{index}", **steps.COPY_DEFINITION)
            self._run_steps(interfaces, steps.IMPORT_STEPS)
            interfaces.server.run_maintenance()
            self._run_steps(interfaces, steps.ARCHIVE_STEPS)
        with start_interfaces(self._directory / "restored") as interfaces:
            self._run_steps(interfaces, steps.RESTORE_STEPS)
            interfaces.client.put_board("main", **steps.MAIN_DEFINITION)
            interfaces.client.run_import("main", self._write_players(self._player_count))
            self._run_steps(interfaces, steps.REQUEST_STEPS, REQUEST_ROUND_COUNT)
            self._run_steps(interfaces, steps.DESTRUCTIVE_STEPS)
        return self._durations

    def _run_steps(
        self, interfaces: Interfaces, steps_by_feature: dict[str, list[Step]], round_count: int = 1
    ) -> None:
        for feature, feature_steps in steps_by_feature.items():
            for step in feature_steps:
                for index, interface in enumerate([*RUNNERS] * round_count):
                    self._run_sample(interfaces, feature, step, interface, index)

    def _run_sample(
        self, interfaces: Interfaces, feature: str, step: Step, interface: str, index: int
    ) -> None:
        name = (step.call or step.command).split()[0]
        if not (step.call or interface == "Command"):
            return
        has_method = name in METHODS or name in TRANSFERS
        if not (step.command if interface == "Command" else has_method):
            # Later steps may depend on this one.
            interface = "HTTP"
        variables = self._variables | self._captures_by_sample[index]
        variables |= {"n": index, "player": format_player_id(index), "high_score": 10**10 + index}
        text = Template(json.encode(step).decode()).safe_substitute(variables)
        step = json.decode(text, type=Step)
        self._write_command_input(step)
        seconds, reply = RUNNERS[interface](interfaces, step)
        match = re.search(step.expected, reply, re.DOTALL)
        check_result(match, interface, name, step.expected, reply)
        self._captures_by_sample[index] |= match.groupdict()
        self._variables |= match.groupdict()
        self._durations[feature, name][interface].append(seconds)

    def _write_players(self, player_count: int) -> Path:
        path = self._directory / f"{player_count}.csv"
        with path.open("w") as file:
            file.write("player,name,score,team\n")
            for index, score in Players(player_count):
                player, name = format_player_id(index), format_player_name(index)
                file.write(f"{player},{name},{score},g{index % TEAM_COUNT}\n")
        return path

    def _write_command_input(self, step: Step) -> None:
        if step.command.startswith("apply"):
            lines = (f"{name} = {_format_toml(value)}" for name, value in step.fields.items())
            (self._directory / "boards.toml").write_text("\n".join(["[boards.main]", *lines]))
        elif step.command.startswith("submit-many"):
            content = json.Encoder().encode_lines(step.fields["scores"])
            (self._directory / "scores.jsonl").write_bytes(content)


def _get_copy_size(player_count: int) -> int:
    return max(player_count // 10, SMALL_PLAYER_COUNT)


def _format_toml(value: object) -> str:
    return json.encode(value).decode().replace('":', '"=')


def _format_cell(*samples_by_size: list[float]) -> str:
    medians = (1000 * median(samples) for samples in samples_by_size)
    return " / ".join(f"{value:,.{int(value < 10)}f}" for value in medians)
