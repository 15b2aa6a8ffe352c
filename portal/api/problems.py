"""Every error as an RFC 9457 problem."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from portal.errors import Problem
from portal.queries.gates.gate import GatesUnmet

logger = logging.getLogger(__name__)
SEE_SPEC = "See /api/v1/openapi.json."


def problem(status: int, detail: str, **more: object) -> HttpResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    return JsonResponse(
        {**body, "detail": detail, **more}, status=status, content_type="application/problem+json"
    )


def install(api: NinjaAPI) -> None:
    api.add_exception_handler(Exception, _explain)
    for kind in (AuthenticationError, HttpError, ValidationError):  # ninja has its own for these
        api.add_exception_handler(kind, _explain)


def middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """For the errors that are answered before any endpoint is reached."""

    def answer(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        is_plain = "problem" not in response.get("Content-Type", "")
        if not (
            request.path.startswith("/api/") and response.status_code in (404, 405) and is_plain
        ):
            return response
        refusal = problem(response.status_code, f"There is no such call. {SEE_SPEC}")
        if "Allow" in response:
            refusal["Allow"] = response["Allow"]
        return refusal

    return answer


def _explain(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case GatesUnmet():
            return problem(error.status, str(error), gates=[asdict(gate) for gate in error.gates])
        case Problem():
            return problem(error.status, str(error))
        case AuthenticationError():
            response = problem(
                401,
                "The token is missing, wrong, expired or revoked. Create one on your account's "
                "page, and send it as 'Authorization: Bearer <token>'.",
            )
            response["WWW-Authenticate"] = "Bearer"
            return response
        case ValidationError():
            return problem(422, f"{' '.join(map(_fault, error.errors[:10]))} {SEE_SPEC}")
        case RequestDataTooBig():
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
            return problem(413, f"The body is larger than {limit} MB. Send less at once.")
        case HttpError() | SuspiciousOperation():
            return problem(400, f"The request cannot be read. Send its body as JSON. {SEE_SPEC}")
        case OperationalError():
            logger.exception("PostgreSQL is unreachable")
            return problem(503, "The portal cannot reach its database. Try again shortly.")
    logger.exception("%s %s failed", request.method, request.path)
    return problem(500, "The portal met an error of its own. Its log has the cause; report it.")


def _fault(error: dict[str, Any]) -> str:
    source, *path = error["loc"]
    field = ".".join(map(str, path[1:] if source == "body" else path))
    return f"{field or 'The body'}: {error['msg'].removeprefix('Value error, ')}."
