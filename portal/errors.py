"""Refusals. Each message names the cause and the next step, and is fit to show a user."""

from http import HTTPStatus


class Problem(Exception):
    status: HTTPStatus


class Invalid(Problem):
    """The request makes no sense, whatever the state of things."""

    status = HTTPStatus.UNPROCESSABLE_ENTITY


class Forbidden(Problem):
    status = HTTPStatus.FORBIDDEN


class NotFound(Problem):
    status = HTTPStatus.NOT_FOUND


class Refused(Problem):
    """The request is sound, but things are not in a state that allows it."""

    status = HTTPStatus.CONFLICT
