"""What the views share. Every view is a `page` or an `action`, and so needs a sign-in."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.dateparse import parse_datetime
from django.utils.timezone import is_aware, make_aware
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh, reswap, retarget
from django_htmx.middleware import HtmxDetails

from portal.errors import Invalid, Problem
from portal.models import Job, Role, User
from portal.models.text import is_storable
from portal.queries.lookup import require_role
from portal.queries.paging import Page, page_of

View = Callable[..., HttpResponse]
PAGE_SIZE = 100


class Request(HttpRequest):
    user: User
    htmx: HtmxDetails


def page(view: View) -> View:
    signed_in_view = login_required(_with_plain_text(view))

    @never_cache
    @wraps(view)
    def explained(request: Request, **ids: Any) -> HttpResponse:
        if request.htmx and not request.user.is_authenticated:
            return HttpResponseClientRefresh()
        try:
            return signed_in_view(request, **ids)
        except Problem as problem:
            if not request.htmx:
                return show(request, "problem", problem=problem, status=problem.status)
            # The page stays as it is, with all that was typed and picked.
            alert = show(request, "parts/alert", text=str(problem), colour="danger")
            return reswap(retarget(alert, "#alerts"), "innerHTML")

    return explained


def action(view: Callable[..., str]) -> View:
    """A form's target. It returns the URL to go to."""

    @wraps(view)
    def then_go(request: Request, **ids: Any) -> HttpResponse:
        url = view(request, **ids)
        return HttpResponseClientRedirect(url) if request.htmx else redirect(url)

    return page(require_POST(then_go))


def show(request: HttpRequest, template: str, status: int = 200, **context: object) -> HttpResponse:
    return render(request, f"portal/{template}.html", context, status=status)


def form_page(
    request: Request, form: forms.BaseForm, title: str, save: Callable[[dict[str, Any]], str]
) -> HttpResponse:
    """`save` calls an action, and returns the URL to go to."""
    if form.is_valid():
        try:
            url = save(form.cleaned_data)
        except Problem as problem:
            field, _, text = str(problem).partition(": ")
            form.add_error(*((field, text) if field in form.fields else (None, str(problem))))
        else:
            messages.success(request, "Saved.")
            return redirect(url)
    return show(request, "form", form=form, title=title)


def admin(request: Request) -> User:
    require_role(request.user, Role.ADMIN, "change the settings")
    return request.user


def url_of(name: str, id: int) -> str:
    return reverse(name, args=[id])


def watch(job: Job) -> str:
    return url_of("job", job.pk)


def number(text: str | None) -> int:
    if not (text and text.isascii() and text.isdecimal() and len(text) < 19):
        raise Invalid("Something that must be chosen is missing. Choose it, and try again.")
    return int(text)


def optional_number(text: str | None) -> int | None:
    return number(text) if text else None


def optional_moment(text: str | None) -> datetime | None:
    """portal.js adds the reader's time zone. Without one, the site's counts."""
    if not text:
        return None
    with suppress(ValueError):
        if moment := parse_datetime(text):
            return moment if is_aware(moment) else make_aware(moment)
    raise Invalid("That is not a date and time. Choose one from the calendar.")


def paged[Row: Model](request: Request, rows: QuerySet[Row]) -> Page[Row]:
    return page_of(rows, optional_number(request.GET.get("after")), PAGE_SIZE)


def _with_plain_text(view: View) -> View:
    def checked(request: Request, **ids: Any) -> HttpResponse:
        fields = [*request.GET.lists(), *request.POST.lists()]
        if not all(is_storable(text) for name, texts in fields for text in (name, *texts)):
            raise Invalid("The text holds a NUL character. Remove it, and try again.")
        return view(request, **ids)

    return checked
