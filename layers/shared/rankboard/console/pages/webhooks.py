"""Webhooks and their deliveries."""

from msgspec import json, structs

from rankboard.api.parsing import parse_body
from rankboard.api.response import Response
from rankboard.console import support_text
from rankboard.console.request import ConsoleRequest
from rankboard.console.router import PageRouter
from rankboard.domain.errors import ConflictError, InvalidInputError, PreconditionFailedError
from rankboard.domain.events import EVENT_TYPES
from rankboard.domain.webhook import MAX_WEBHOOKS, WebhookDefinition
from rankboard.services import webhooks
from rankboard.services.webhooks import WebhookStatus

router = PageRouter()

PAGE_SIZE = 50
_definition_decoder = json.Decoder(WebhookDefinition)


@router.add_page("GET /webhooks", "admin")
def show_webhooks(request: ConsoleRequest) -> Response:
    return _render_webhooks(request, None)


def _render_webhooks(request: ConsoleRequest, error: str | None) -> Response:
    return request.render_page(
        "webhooks.html",
        400 if error else 200,
        webhooks=webhooks.list_webhooks(request.context, None, MAX_WEBHOOKS).webhooks,
        event_types=EVENT_TYPES,
        error=error,
        shown=None,
        text=support_text,
    )


@router.add_page("POST /webhooks", "admin")
def create_webhook(request: ConsoleRequest) -> Response:
    webhook_id = request.form.get("id", "").strip()
    existing = webhooks.list_webhooks(request.context, None, MAX_WEBHOOKS).webhooks
    if any(webhook.id == webhook_id for webhook in existing):
        return _render_webhooks(request, "id: another webhook has this id")
    try:
        definition = _parse_definition(request)
        webhook, _ = webhooks.put_webhook(request.context, webhook_id, definition, request.actor)
    except (InvalidInputError, ConflictError) as error:
        return _render_webhooks(request, str(error))
    return _render_secret(request, webhook)


@router.add_page("GET /webhooks/{id}", "admin")
def show_webhook(request: ConsoleRequest) -> Response:
    return _render_webhook(request, _get_webhook(request))


def _render_webhook(
    request: ConsoleRequest,
    webhook: WebhookStatus,
    *,
    error: str | None = None,
    merged: WebhookDefinition | None = None,
    other_changes: dict[str, object] | None = None,
) -> Response:
    return request.render_page(
        "webhook.html",
        400 if error else 412 if merged else 200,
        webhook=webhook,
        base=request.form["base"] if error else json.encode(webhook.definition).decode(),
        shown=merged or webhook.definition,
        other_changes=other_changes,
        page=webhooks.list_deliveries(
            request.context, webhook.id, request.query.get("cursor"), PAGE_SIZE
        ),
        event_types=EVENT_TYPES,
        error=error,
        text=support_text,
    )


@router.add_page("POST /webhooks/{id}", "admin")
def update_webhook(request: ConsoleRequest) -> Response:
    webhook = _get_webhook(request)
    base = parse_body(request.form.get("base", "").encode(), _definition_decoder)
    try:
        definition = _parse_definition(request)
        webhooks.put_webhook(
            request.context, webhook.id, definition, request.actor, expected_definition=base
        )
    except InvalidInputError as error:
        return _render_webhook(request, webhook, error=str(error))
    except PreconditionFailedError:
        # The user's changes go on top of the stored definition, so that no edit is reverted.
        stored = _get_webhook(request)
        merged = structs.replace(stored.definition, **_find_changes(base, definition))
        other_changes = _find_changes(base, stored.definition)
        return _render_webhook(request, stored, merged=merged, other_changes=other_changes)
    return request.redirect_to(f"/webhooks/{webhook.id}", "The webhook was saved.")


def _find_changes(old: WebhookDefinition, new: WebhookDefinition) -> dict[str, object]:
    changes = {
        name: value for name, value in structs.asdict(new).items() if value != getattr(old, name)
    }
    # The form sends the events in the order of its checkboxes.
    if set(old.events) == set(new.events):
        changes.pop("events", None)
    return changes


@router.add_page("POST /webhooks/{id}/test", "admin")
def send_test_event(request: ConsoleRequest) -> Response:
    webhook_id = request.path_parameters["id"]
    webhooks.send_test_event(request.context, webhook_id, request.actor)
    return request.redirect_to(f"/webhooks/{webhook_id}", "A test event was enqueued.")


@router.add_page("GET /webhooks/{id}/rotate", "admin")
def confirm_rotation(request: ConsoleRequest) -> Response:
    webhook = _get_webhook(request)
    changes = [
        f"The deliveries of {webhook.id} are signed with a new secret, which is shown once.",
        "The receiver rejects them until it has that secret. They are retried for a day.",
    ]
    cancel_url = request.build_url(f"/webhooks/{webhook.id}")
    return request.render_confirmation("Rotate the secret", changes, cancel_url, needs_reason=False)


@router.add_page("POST /webhooks/{id}/rotate", "admin")
def rotate_secret(request: ConsoleRequest) -> Response:
    old = _get_webhook(request)
    webhook, _ = webhooks.put_webhook(
        request.context, old.id, old.definition, request.actor, should_rotate_secret=True
    )
    return _render_secret(request, webhook)


@router.add_page("GET /webhooks/{id}/delete", "admin")
def confirm_deletion(request: ConsoleRequest) -> Response:
    webhook = _get_webhook(request)
    changes = [
        f"No more events are sent to {webhook.url}.",
        f"The secret and the deliveries of {webhook.id} are deleted, with {webhook.pending:,}"
        " still pending.",
    ]
    cancel_url = request.build_url(f"/webhooks/{webhook.id}")
    return request.render_confirmation(
        "Delete the webhook", changes, cancel_url, needs_reason=False
    )


@router.add_page("POST /webhooks/{id}/delete", "admin")
def delete_webhook(request: ConsoleRequest) -> Response:
    webhook_id = request.path_parameters["id"]
    webhooks.delete_webhook(request.context, webhook_id, request.actor)
    return request.redirect_to("/webhooks", f"The webhook {webhook_id} was deleted.")


def _get_webhook(request: ConsoleRequest) -> WebhookStatus:
    return webhooks.get_webhook(request.context, request.path_parameters["id"])


def _parse_definition(request: ConsoleRequest) -> WebhookDefinition:
    fields = {
        "url": request.form.get("url", "").strip(),
        "events": request.form_lists.get("events", []),
        "boards": request.form.get("boards", "").replace(",", " ").split() or None,
    }
    return parse_body(json.encode(fields), _definition_decoder)


def _render_secret(request: ConsoleRequest, webhook: WebhookStatus) -> Response:
    """The secret is in the response to the POST, so that no URL or cookie contains it."""
    if webhook.secret is None:
        raise ConflictError("id: a concurrent request created a webhook with this id")
    return request.render_page("webhook_secret.html", webhook=webhook)
