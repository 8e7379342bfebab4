"""The form that every refusal by the API must have."""

import re

import httpx

from .api import Json

_TYPES = {
    400: "bad_request_error",
    401: "auth_error",
    403: "permission_error",
    404: "not_found_error",
    405: "bad_request_error",
    409: "conflict_error",
    412: "conflict_error",
    413: "payload_too_large_error",
    422: "validation_error",
    429: "rate_limit_error",
}


def refused(response: httpx.Response, status: int, *mentions: str) -> Json:
    """Checks for a well-formed error whose `param` or `message` has each mention; returns it."""
    assert response.status_code == status, f"{response} {response.text[:1000]}"
    error = response.json()["error"]
    assert error["type"] == _TYPES[status], error
    assert re.fullmatch(r"E\d{5}", error["code"]), error
    assert all(error[field] for field in ("name", "message", "doc_url")), error
    assert error["request_id"] == response.headers["x-request-id"], error
    for detail in error.get("details", []):
        assert set(detail) - {"name"} == {"param", "message"}, error
    explanation = f"{error.get('param', '')} {error['message']}"
    assert all(mention in explanation for mention in mentions), f"{mentions} not all in {error}"
    return error
