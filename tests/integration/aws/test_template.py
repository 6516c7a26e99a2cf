import json
import re
from pathlib import Path

import pytest
from cfnlint.decode import cfn_yaml

from e2e.aws.cloudformation import find_references
from e2e.aws.iam_policies import is_allowed

ROOT = Path(__file__).parents[3]
TEMPLATE = cfn_yaml.load(ROOT / "template.yaml")
RESOURCES = TEMPLATE["Resources"]


def get_properties_by_type(resource_type):
    return {
        name: resource["Properties"]
        for name, resource in RESOURCES.items()
        if resource["Type"] == resource_type
    }


FUNCTIONS = get_properties_by_type("AWS::Serverless::Function")
ROUTES = {
    f"{event['Properties']['Method']} {event['Properties']['Path']}": event["Properties"]
    for function in FUNCTIONS.values()
    for event in function.get("Events", {}).values()
    if event["Type"] == "HttpApi"
}


def read_pinned_versions(path):
    return {line.split()[0] for line in path.read_text().splitlines() if "==" in line}


@pytest.mark.parametrize(
    "directory",
    [
        "layers/shared",
        *(
            str(path.parent.relative_to(ROOT))
            for path in sorted(ROOT.glob("functions/*/requirements.txt"))
        ),
    ],
)
def test_requirements_pin_the_versions_that_tests_use(directory):
    assert (
        read_pinned_versions(ROOT / directory / "requirements.txt")
        - read_pinned_versions(ROOT / "requirements/dev.txt")
        == set()
    )


def test_routes_require_token_except_health_and_public_page():
    public_routes = {key for key, route in ROUTES.items() if "Auth" in route}
    console_routes = {key for key in ROUTES if " /console" in key}
    assert {ROUTES[key]["Auth"]["Authorizer"] for key in console_routes} == {"ConsoleSession"}
    assert public_routes - console_routes == {
        f"{method} {path}" for method in ("GET", "HEAD") for path in ("/health", "/public/{board}")
    } | {"GET /", "GET /embed.js", "GET /public/{path+}"}
    assert RESOURCES["Api"]["Properties"]["RouteSettings"].keys() == public_routes


def test_template_retains_data_resources_and_their_dependencies():
    retained_ids = {name for name, resource in RESOURCES.items() if "DeletionPolicy" in resource}
    assert {"Store", "Cache", "Bucket"} <= retained_ids
    for name in retained_ids:
        assert find_references(RESOURCES[name]) & RESOURCES.keys() <= retained_ids, name


def test_dashboard_shows_every_emitted_metric():
    body = str(RESOURCES["Dashboard"])
    sources = [*ROOT.glob("layers/**/*.py"), *ROOT.glob("functions/**/*.py")]
    code = "".join(path.read_text() for path in sources)
    calls = "".join(re.findall(r"(?:emit_count\(|metric_name = ).*", code))
    emitted_metrics = set(re.findall(r'"([A-Z]\w+)"', calls))
    assert set(re.findall(r'\["Rankboard", "(\w+)"', body)) >= emitted_metrics


def test_env_file_sets_only_declared_variables():
    declared_variables = {
        variable
        for function in [TEMPLATE["Globals"]["Function"], *FUNCTIONS.values()]
        for variable in function.get("Environment", {}).get("Variables", {})
    }
    assert (
        json.loads((ROOT / "events/env.json").read_text())["Parameters"].keys()
        <= declared_variables
    )


def test_deployment_docs_cover_every_parameter_and_alarm():
    documentation = (ROOT / "docs/deploying.md").read_text()
    names = [*TEMPLATE["Parameters"], *get_properties_by_type("AWS::CloudWatch::Alarm")]
    assert [name for name in names if f"`{name}`" not in documentation] == []


@pytest.mark.parametrize("function_name", ["AdminFunction", "NightlyResetFunction"])
@pytest.mark.parametrize("prefix", ["operations", "watermarks"])
def test_policies_allow_loss_detection(function_name, prefix):
    key = f"Bucket/{prefix}/coins/1"
    assert is_allowed(function_name, "s3:ListBucket", "Bucket")
    assert is_allowed(function_name, "s3:GetObject", key)
    assert is_allowed(function_name, "s3:PutObject", key)
    can_delete = (function_name, prefix) == ("NightlyResetFunction", "watermarks")
    assert is_allowed(function_name, "s3:DeleteObjectVersion", key) == can_delete


@pytest.mark.parametrize("name", ["AdminFunction", "NightlyResetFunction", "RebuildFunction"])
def test_policies_allow_logging_webhook_events(name):
    key = "Bucket/deliveries/game/msg_1"
    assert is_allowed(name, "s3:PutObject", key)
    assert is_allowed(name, "s3:DeleteObjectVersion", key) == (name == "NightlyResetFunction")


def test_route_metrics_are_not_billed_by_default():
    api = RESOURCES["Api"]["Properties"]
    assert TEMPLATE["Parameters"]["RouteMetrics"]["Default"] == "false"
    for settings in [api["DefaultRouteSettings"], *api["RouteSettings"].values()]:
        assert settings.get("DetailedMetricsEnabled") in (None, {"Ref": "RouteMetrics"})
