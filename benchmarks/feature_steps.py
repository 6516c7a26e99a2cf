"""The steps of the `clients-features` benchmark, in the order in which they run.

Each sample of a step has its own `$n` and `$player`, so it finds what its earlier steps created.
A named group in `expected` defines a variable for later steps.
"""

from typing import Any

from msgspec import Struct

from benchmarks.players import format_player_id

FRIENDS = [format_player_id(index) for index in range(500, 600)]
SCORES = [{"player": f"new-$n-{index}", "score": index} for index in range(100)]
TIERS = {"by": "percent", "levels": [{"id": "gold", "cutoff": 10}, {"id": "bronze"}]}
DIVISIONS = [{"id": "wood", "promote": 10}, {"id": "iron", "demote": 10}]
COPY_DEFINITION = {"periods": ["yearly"], "groups": {"team": {"total": "sum"}}, "tiers": TIERS}
MAIN_DEFINITION = COPY_DEFINITION | {
    "groups": {"team": {"total": "sum"}, "league": {"size": 30, "divisions": DIVISIONS}},
    "history": 10,
    "name_search": True,
    "watch_top": 10,
    "public": True,
    "public_ids": True,
}
WEBHOOK = {"url": "$receiver_url", "events": ["player.overtaken"]}


class Step(Struct):
    """`call` is a client's method or an operation's id, and then the path's parameters.

    `fields` has the query and the body. `expected` is a regular expression for every interface's
    reply. Without a `call`, only the command runs.
    """

    call: str
    command: str
    expected: str
    fields: dict[str, Any] = {}


_PLAYER, _REASON = {"player": "$player"}, {"player": "$player", "reason": "exploit"}

# fmt: off
IMPORT_STEPS = {
    "Import a file": [
        Step("runImport copy-$n $csv", "import copy-$n $csv --mode merge --yes", "$copy_size",
             {"mode": "merge"}),
        Step("runImport copy-$n $csv", "import copy-$n $csv --mode merge --period $past --yes",
             "$copy_size", {"mode": "merge", "period": "$past"}),
    ],
    "Export a running period": [
        Step("iterExportPeriod copy-$n", "export copy-$n", "^$copy_size rows"),
    ],
    "Finalize": [
        Step("finalizePeriod copy-$n $past", "finalize copy-$n $past --yes", "$past"),
    ],
}
ARCHIVE_STEPS = {
    "Download an archive": [
        Step("iterArchive copy-$n $past", "export copy-$n --period $past", "^$copy_size rows"),
    ],
    "An archive as CSV": [
        Step("", "export copy-$n --period $past --format csv", "^$csv_line_count rows"),
    ],
    "Back up": [
        Step("", "backup $backup_path --json", r'"backup": "(?P<backup_id>\w+)"'),
    ],
}
RESTORE_STEPS = {
    "Restore": [
        Step("", "restore $backup_path --complete", "Restored 4 boards and 4 archives"),
    ],
}
REQUEST_STEPS = {
    "Backup pages": [
        Step("readBackup", "", "fingerprint", {"section": "game"}),
        Step("restoreBackup", "", "finished", {"backup": "$backup_id", "complete": True}),
    ],
    "Webhooks": [
        Step("putWebhook hook-$n", "webhooks set hook-$n $receiver_url --event player.overtaken",
             "whsec_", WEBHOOK),
        Step("getWebhook hook-$n", "webhooks show hook-$n", "player.overtaken"),
        Step("listWebhooks", "webhooks list", "hook-$n"),
        Step("testWebhook hook-$n", "webhooks test hook-$n", "pending|Enqueued"),
        Step("listDeliveries hook-$n", "webhooks deliveries hook-$n", "webhook.test"),
        Step("deleteWebhook hook-$n", "webhooks delete hook-$n --yes", "^$|hook-$n"),
    ],
    "Change a board": [
        Step("putBoard main", "apply $toml --yes", "main", MAIN_DEFINITION | {"title": "T$n"}),
        Step("patchBoard main", "", "Title $n", {"title": "Title $n"}),
    ],
    "Read a board": [
        Step("getBoard main", "boards show main", "wood"),
        Step("getBoardStatus main", "boards status main", r"\[\]|main"),
        Step("listBoards", "boards list", "main"),
        Step("listColumns main", "", "score"),
        Step("getHealth", "", "ok"),
        Step("headHealth", "", "^$"),
    ],
    "Templates": [
        Step("putTemplate level-$n", "", "yearly", COPY_DEFINITION),
        Step("patchTemplate level-$n", "", "Level", {"title": "Level"}),
        Step("getTemplate level-$n", "templates show level-$n", "Level"),
        Step("listTemplates", "templates list", "level-$n"),
        Step("deleteTemplate level-$n", "templates delete level-$n --yes", "^$|level-$n"),
    ],
    "Submit": [
        Step("submitScore main", "submit main $player $high_score", "$high_score",
             _PLAYER | {"score": "$high_score"}),
    ],
    "Submit 100": [
        Step("submitBatch main", "", "new-$n-99", {"scores": SCORES}),
        Step("submitAcrossBoards", "submit-many $jsonl", "new-$n-99",
             {"scores": [score | {"board": "main"} for score in SCORES]}),
    ],
    "Rank": [
        Step("getRank main", "rank main $player", "$high_score", _PLAYER),
        Step("getGroupRank main", "rank main user00000007 --by team", "g7",
             {"by": "team", "group": "team:g7"}),
        Step("rankAcrossBoards", "ranks $player main copy-0", "$high_score",
             _PLAYER | {"boards": ["main", "copy-0"]}),
    ],
    "100 friends": [
        Step("rankFriends main", f"rank main {' '.join(FRIENDS)}", "Player 599",
             {"players": FRIENDS}),
    ],
    "Top 1,000": [
        Step("getTop main", "top main --limit 1000", "$high_score", {"limit": 1000}),
    ],
    "Around, and groups": [
        Step("getAround main", "around main $player --group league", "wood",
             _PLAYER | {"group": "league"}),
        Step("getGroupTop main", "top main --by team --limit 100", "g99",
             {"by": "team", "limit": 100}),
        Step("getGroupAround main", "around main $player --by team", "g$n",
             _PLAYER | {"by": "team"}),
    ],
    "Distribution": [
        Step("getDistribution main", "distribution main", "buckets|###"),
    ],
    "Search names": [
        Step("searchNames main", "search main 'Player 7'", "Player 7", {"name": "Player 7"}),
    ],
    "HTML": [
        Step("getTable main", "", "<table"),
        Step("publicPage main", "", "<table"),
        Step("headPublicPage main", "", "^$"),
        Step("createViewerToken main", "viewer-link main $player", "viewer|token", _PLAYER),
    ],
    "An export's page": [
        Step("exportPeriod main", "", "score_key"),
    ],
    "Change a division": [
        Step("setGroups main", "place main $player iron", "iron", _PLAYER | {"division": "iron"}),
    ],
    "History": [
        Step("listHistory main", "history main $player", "$high_score", _PLAYER),
        Step("voidSubmission main 1", "void main $player 1 --yes", "$player", _PLAYER),
        Step("setScore main", "set-score main $player 777", "777", _PLAYER | {"score": 777}),
    ],
    "Ban from a board": [
        Step("banPlayer main", "ban main $player --reason exploit", "^$|$player", _REASON),
        Step("listBoardBans main", "bans main", "$player"),
        Step("unbanPlayer main", "unban main $player", "^$|$player", _PLAYER),
    ],
    "Ban from the game": [
        Step("banFromGame", "ban $player --all-boards --reason exploit", "^$|$player", _REASON),
        Step("listGameBans", "bans", "$player"),
        Step("unbanFromGame", "unban $player --all-boards", "^$|$player", _PLAYER),
    ],
    "Rename": [
        Step("renamePlayer", "rename $player Renamed", "^$|$player", _PLAYER | {"name": "Renamed"}),
    ],
    "Find a player": [
        Step("findPlayer", "player $player", "Renamed.*$past", _PLAYER),
    ],
    "Remove": [
        Step("removePlayer main", "remove main $player --yes", "^$|$player", _PLAYER),
        Step("removeScoreRange main", "remove-range main --min-score $n --max-score $n"
             " --period yearly --reason exploit --yes", "(?i)removed",
             {"min_score": "$n", "max_score": "$n", "period": "yearly", "reason": "exploit"}),
    ],
    "Start and cancel an import": [
        Step("createImport main", "", r'"id":"(?P<import_id>[^"]+)"', {"mode": "merge"}),
        Step("getImport main $import_id", "", "waiting"),
        Step("cancelImport main $import_id", "cancel-import main $import_id", "(?i)canceled"),
    ],
    "The audit log": [
        Step("listAuditEvents", "audit --player $player", "player.rename", _PLAYER),
        Step("listAuditEvents", "audit", "import.cancel"),
    ],
    "Periods and editions": [
        Step("listPeriods copy-0", "periods copy-0", "archived"),
        Step("listEditions copy-0 $past", "editions copy-0 $past", "$copy_size"),
    ],
}
DESTRUCTIVE_STEPS = {
    "Correct an archive": [
        Step("correctPeriod copy-$n $past", "correct copy-$n $past $player --reason exploit --yes",
             r"(?i)edition\W+2", _REASON),
    ],
    "Erase a player": [
        Step("erasePlayer", "erase $player --yes", "next scheduled run", _PLAYER),
    ],
    "Reset": [
        Step("resetPeriod copy-$n", "reset copy-$n --yes", "(?i)archive"),
    ],
    "Delete a board": [
        Step("deleteBoard copy-$n", "boards delete copy-$n --yes", "^$|copy-$n",
             {"confirm": "copy-$n"}),
    ],
}
# fmt: on
