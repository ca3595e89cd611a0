"""Schemathesis over the OpenAPI document, aimed at a service that may be spoilt."""

import re

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.support.service import free_port

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# The first never ends, and the others run a language model for a minute.
LEFT_OUT = {"GET /v1/events/stream", "POST /v1/missions", "PATCH /v1/missions/{name}"}


def faults(api, examples, ids):
    """`ids` name rows that exist, so that half of the requests get past a 404. Returns the faults and the count."""
    schema, nowhere = (
        schemathesis.openapi.from_dict(api.http.get("/openapi.json").json()),
        f"http://127.0.0.1:{free_port()}/",
    )
    operations = sorted((each.ok() for each in schema.get_all_operations()), key=lambda each: each.method == "delete")
    found, sent = {}, []

    def attempt(case):
        if isinstance(case.body, dict) and isinstance(case.body.get("url"), str):
            case.body["url"] = nowhere  # Cameras and webhooks are really dialled.
        if len(sent) % 2:
            case.path_parameters |= {name: ids[name] for name in case.path_parameters.keys() & ids.keys()}
        sent.append(case.operation.label)
        try:
            case.call_and_validate(
                base_url=api.url, headers={"Authorization": f"Bearer {api.key}"}, checks=CHECKS, timeout=120
            )
        except schemathesis.core.failures.FailureGroup as group:
            found.setdefault(case.operation.label, re.sub(r"\s+", " ", f"{group.message} {group.exceptions}")[:900])

    for operation in (each for each in operations if each.label not in LEFT_OUT):
        strategy = operation.as_strategy(generation_mode=GenerationMode.POSITIVE)
        if operation.body or operation.query:
            strategy |= operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)
        chosen = settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        settings(chosen, derandomize=True, deadline=None, database=None)(given(strategy)(attempt))()
    return found, len(sent)


def some_rows(api, video):
    camera_id = api.add_camera(threshold=0)
    video_id = api.analyse(video, camera_id=camera_id)["id"]
    return {"camera_id": camera_id, "video_id": video_id, "event_id": api.events(video_id)[0]["id"]}
