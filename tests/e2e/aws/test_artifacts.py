"""Runs each function with only its build output and the layer on the path."""

import gzip
import json
import runpy
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from importlib.util import cache_from_source
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import httpx
import pytest

from e2e.aws.built_stack import (
    BUCKET_NAME,
    BUILD_DIRECTORY,
    LAYER_DIRECTORY,
    load_sample_event,
    run_built_stack,
)
from e2e.aws.iam_policies import get_properties, is_allowed
from rankboard_tools.sandbox.template import ROOT
from support.oidc_issuer import run_issuer

pytestmark = [pytest.mark.built, pytest.mark.timeout(300)]

ELF_MACHINES = {"aarch64": 183, "x86_64": 62}
UNCHECKED_HASH_PYC_FLAGS = 1


@pytest.fixture(scope="module")
def issuer():
    with run_issuer() as issuer:
        yield issuer


@pytest.fixture(scope="module", params=["memorydb", "elasticache-serverless", "external"])
def built_stack(request, issuer):
    parameters = {
        "StoreType": request.param,
        "PublicCacheSeconds": "10",
        "PlayerTokenIssuer": issuer.url,
        "PlayerTokenAudience": "game",
    }
    with run_built_stack(parameters) as stack:
        yield stack


@pytest.fixture
def stack(built_stack):
    """The stack with one board, coins, on which bo ranks above ana."""
    built_stack.flush_redis()
    for version in built_stack.s3.list_object_versions(Bucket=BUCKET_NAME).get("Versions", []):
        built_stack.s3.delete_object(
            Bucket=BUCKET_NAME, Key=version["Key"], VersionId=version["VersionId"]
        )
    parse_body(built_stack.invoke("AdminFunction", load_sample_event("create-board")))
    submit_score(built_stack, player="bo", score=200)
    submit_score(built_stack, player="ana", score=100)
    yield built_stack
    assert built_stack.denied_calls == []
    assert [denial for client in built_stack.redis_clients for denial in client.acl_log()] == []


def parse_body(response):
    assert response["statusCode"] < 300, response
    return json.loads(response.get("body") or "null")


def call_admin(stack, route, body=None, path_parameters=(), **query):
    event = load_sample_event("admin") | {"routeKey": route, "rawQueryString": urlencode(query)}
    event["pathParameters"].update(path_parameters)
    if body is not None:
        event["body"] = json.dumps(body)
    return parse_body(stack.invoke("AdminFunction", event))


def submit_score(stack, **submission):
    parse_body(
        stack.invoke(
            "SubmitFunction", load_sample_event("submit") | {"body": json.dumps(submission)}
        )
    )


def get_player_ids(entries):
    return [entry["player"] for entry in entries]


def archive_past_day(stack):
    """Archive the day before yesterday, and return its item from the periods route."""
    call_admin(stack, "PUT /boards/{board}", {"grace_minutes": 7 * 24 * 60})
    achieved_at = datetime.now(UTC) - timedelta(days=2)
    submit_score(stack, player="cy", score=9, achieved_at=achieved_at.isoformat())
    submit_score(stack, player="di", score=8, achieved_at=achieved_at.isoformat())
    call_admin(stack, "PUT /boards/{board}", {"grace_minutes": 5})
    assert stack.invoke("NightlyResetFunction", load_sample_event("nightly-reset"))["archived"] == 1
    return call_admin(stack, "GET /boards/{board}/periods")["periods"][-1]


def download_archive(period):
    content = httpx.get(period["download_url"], trust_env=False).raise_for_status().content
    return [json.loads(line) for line in gzip.decompress(content).splitlines()]


def list_object_keys(stack, prefix):
    versions = stack.s3.list_object_versions(Bucket=BUCKET_NAME, Prefix=prefix).get("Versions", [])
    return [version["Key"] for version in versions]


def test_authorizer_accepts_api_key_and_player_token(stack, issuer):
    event = load_sample_event("authorizer")
    assert stack.invoke("AuthorizerFunction", event)["context"] == {"role": "read"}
    event["headers"]["authorization"] = f"Bearer {issuer.create_token()}"
    assert stack.invoke("AuthorizerFunction", event)["context"]["player"] == "ana"


def test_submit_improves_score(stack):
    (standing,) = parse_body(stack.invoke("SubmitFunction", load_sample_event("submit")))[
        "standings"
    ]
    assert (standing["entry"]["rank"], standing["entry"]["score"]) == (2, 120)


@pytest.mark.parametrize("name", ["top", "around"])
def test_top_and_around_return_entries(stack, name):
    response = parse_body(stack.invoke(f"{name.title()}Function", load_sample_event(name)))
    assert get_player_ids(response["entries"]) == ["bo", "ana"]


def test_rank_returns_player_rank(stack):
    assert parse_body(stack.invoke("RankFunction", load_sample_event("rank")))["entry"]["rank"] == 2


def test_page_renders_table_and_public_page(stack):
    assert "tr.user_ana" in stack.invoke("PageFunction", load_sample_event("page"))["body"]
    call_admin(stack, "PUT /boards/{board}", {"title": "Coins", "public": True})
    event = load_sample_event("page") | {"routeKey": "GET /public/{board}", "rawQueryString": ""}
    public = stack.invoke("PageFunction", event)
    assert "s-maxage=10" in public["headers"]["cache-control"]
    assert (public["statusCode"], "Coins" in public["body"]) == (200, True)


def test_admin_lists_periods_and_loads_time_zones_from_layer(stack):
    assert (
        parse_body(stack.invoke("AdminFunction", load_sample_event("admin")))["periods"][0]["total"]
        == 2
    )
    board = call_admin(
        stack, "PUT /boards/{board}", {"timezone": "Asia/Kathmandu"}, {"board": "peaks"}
    )
    assert board["timezone"] == "Asia/Kathmandu"


def test_functions_open_time_zones_only_in_layer(built_stack):
    program = """if True:
        import sys, zoneinfo
        sys.addaudithook(lambda event, arguments: event == "open" and print(arguments[0]))
        zoneinfo.ZoneInfo("Asia/Kathmandu")
    """
    for name in built_stack.functions:
        environment = built_stack.get_environment(name)
        output = subprocess.check_output([sys.executable, "-SBc", program], env=environment)
        assert output.decode().splitlines() == [f"{LAYER_DIRECTORY}/tzdata/zoneinfo/Asia/Kathmandu"]


def test_functions_accept_keep_alive_event_and_admin_reports_health(stack):
    for name in stack.functions:
        if keep_alive := get_properties(name).get("Events", {}).get("KeepAlive"):
            assert not stack.invoke(name, json.loads(keep_alive["Properties"]["Input"]))
    assert call_admin(stack, "GET /health") == {"status": "ok"}


def test_nightly_reset_finds_every_lua_feature_and_command(stack):
    assert stack.invoke("NightlyResetFunction", {"action": "check-redis"})["missing"] == {}


def test_score_function_reaches_redis_without_boto3_or_configured_password(stack):
    program = """if True:
        import json, sys, top
        response = top.handler(json.load(sys.stdin), None)
        print(response["statusCode"], "boto3" in sys.modules, "botocore" in sys.modules)
    """
    environment = stack.get_environment("TopFunction")
    assert urlsplit(environment["RANKBOARD_REDIS_URL"]).password is None
    output = subprocess.check_output(
        [sys.executable, "-SBc", program],
        input=json.dumps(load_sample_event("top")),
        env=environment | {"PYTHONPATH": f"{BUILD_DIRECTORY / 'TopFunction'}:{LAYER_DIRECTORY}"},
        text=True,
    )
    assert output.split() == ["200", "False", "False"]


def test_admin_archives_on_reset_and_delete(stack):
    call_admin(stack, "POST /boards/{board}/reset")
    submit_score(stack, player="cy", score=1)
    call_admin(stack, "DELETE /boards/{board}", confirm="coins")
    assert len(list_object_keys(stack, "archives/")) == 2


def test_rebuild_imports_and_deletes_upload(stack):
    url = call_admin(stack, "POST /boards/{board}/imports", {"mode": "replace"})["upload_url"]
    upload = httpx.put(url, content=b"player,score\ncy,1\ndi,2\n", trust_env=False)
    event = load_sample_event("rebuild")
    event["detail"]["object"] |= {
        "key": urlsplit(url).path.removeprefix(f"/{BUCKET_NAME}/"),
        "version-id": upload.headers["x-amz-version-id"],
    }
    stack.invoke("RebuildFunction", event)
    assert get_player_ids(
        parse_body(stack.invoke("TopFunction", load_sample_event("top")))["entries"]
    ) == ["di", "cy"]
    assert list_object_keys(stack, "uploads/") == []


def test_nightly_reset_writes_announcement_that_rewards_example_reads(stack):
    assert get_player_ids(download_archive(archive_past_day(stack))) == ["cy", "di"]

    handler = runpy.run_path(str(ROOT / "examples/rewards/pay_rewards.py"))["handler"]
    payouts = []
    handler.__globals__.update(s3=stack.s3, pay_reward_once=lambda _, *prize: payouts.append(prize))
    (key,) = list_object_keys(stack, "closed/")
    handler({"detail": {"bucket": {"name": BUCKET_NAME}, "object": {"key": key}}}, None)
    assert payouts == [("cy", 1000), ("di", 500)]


def test_nightly_reset_completes_erasure_and_deletes_orphaned_uploads(stack):
    day = archive_past_day(stack)
    stack.s3.put_object(Bucket=BUCKET_NAME, Key="uploads/coins/gone/stray", Body=b"cy")
    assert len(call_admin(stack, "GET /players", player="cy")["archives"]) == 1
    call_admin(stack, "DELETE /players", player="cy")
    stack.invoke("NightlyResetFunction", {})
    assert get_player_ids(download_archive(day)) == [None, "di"]
    assert (len(list_object_keys(stack, "archives/")), list_object_keys(stack, "uploads/")) == (
        1,
        [],
    )


def test_nightly_reset_restores_empty_redis(stack):
    archive_past_day(stack)
    call_admin(stack, "DELETE /players", player="ana")
    stack.flush_redis()
    restored = stack.invoke("NightlyResetFunction", {"action": "restore"})
    assert (restored["boards"], restored["archives"], restored["erasures"]) == (1, 1, 1)


def test_policies_allow_only_nightly_reset_to_delete_archives_and_none_announcements(built_stack):
    def find_functions_that_can_delete(key):
        actions = ["s3:DeleteObject", "s3:DeleteObjectVersion"]
        return {
            name
            for name in built_stack.functions
            for action in actions
            if is_allowed(name, action, key)
        }

    assert find_functions_that_can_delete("Bucket/archives/coins/a") == {"NightlyResetFunction"}
    assert find_functions_that_can_delete("Bucket/closed/coins/a") == set()


@pytest.mark.parametrize("directory", ["SharedLayer", "AuthorizerFunction", "PageFunction"])
def test_build_compiles_every_module_to_unchecked_hash_bytecode(directory):
    sources = list((BUILD_DIRECTORY / directory).rglob("*.py"))
    assert {Path(cache_from_source(source)).read_bytes()[4] for source in sources} == {
        UNCHECKED_HASH_PYC_FLAGS
    }


def test_build_includes_native_modules_for_both_architectures():
    modules = list(BUILD_DIRECTORY.rglob("*.so"))
    assert {"hiredis", "_core", "_rust"} <= {module.name.partition(".")[0] for module in modules}
    for module in modules:
        for machine, machine_code in ELF_MACHINES.items():
            name = f"{module.name.partition('.')[0]}.cpython-314-{machine}-linux-gnu.so"
            assert module.with_name(name).read_bytes()[18] == machine_code


def test_layer_includes_every_lua_script():
    def list_scripts(directory):
        return {path.relative_to(directory) for path in directory.glob("rankboard/**/*.lua")}

    assert list_scripts(LAYER_DIRECTORY) == list_scripts(ROOT / "layers/shared") != set()
