from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse

from portal.actions import rules as actions
from portal.changes import rulebook
from portal.changes.site_rules import RuleKind, applying
from portal.errors import Problem
from portal.models import Comparison, Job, JobKind, SiteRule
from portal.queries.lookup import find, visible
from portal.queries.rules import preview, site_rules, suggest_rules
from portal.web.base import Request, action, admin, page, show

Respond = Callable[[HttpRequest], HttpResponse]
KINDS = {
    RuleKind.NOISE: "Noise: hidden, and carried only on request",
    RuleKind.IDENTITY: "Identity: never carried",
    RuleKind.MANUAL: "Manual: never carried, and listed as a manual step",
    RuleKind.SECRET: "Secret: carried, and masked wherever it is shown",
}


def middleware(get_response: Respond) -> Respond:
    def answer(request: HttpRequest) -> HttpResponse:
        with applying(site_rules):
            return get_response(request)

    return answer


class RuleForm(forms.Form):
    name = forms.CharField(required=False, help_text="Shown beside each change that it holds back.")
    kind = forms.TypedChoiceField(choices=list(KINDS.items()), coerce=RuleKind)
    patterns = forms.CharField(
        widget=forms.Textarea({"rows": 6, "spellcheck": "false"}),
        help_text=r"One to a line. \ProgramData\Agent\Logs covers a folder, SOFTWARE\Agent\Cache "
        r"a key, and SOFTWARE\Agent:LastRun one value. * is any part of a name, ** any number of "
        "names, and {a,b} either.",
    )
    instruction = forms.CharField(
        required=False, help_text="For a manual rule: what to do by hand."
    )

    def clean_patterns(self) -> Any:
        return self.cleaned_data["patterns"].splitlines()


@page
def rules(request: Request) -> HttpResponse:
    return show(
        request,
        "rules",
        rules=visible(request.user, SiteRule).select_related("saved_by").order_by("name"),
        shipped=rulebook.shipped(),
        job=Job.objects.filter(kind=JobKind.RECLASSIFY).order_by("pk").last(),
    )


@page
def edit(request: Request, id: int | None = None) -> HttpResponse:
    """Any button but Save previews."""
    user = admin(request)
    rule = None if id is None else find(user, SiteRule, id)
    initial = {**vars(rule), "patterns": "\n".join(rule.patterns)} if rule else {}
    form, found = RuleForm(request.POST or None, initial=initial), None
    if form.is_valid():
        fields = form.cleaned_data
        try:
            if "save" in request.POST:
                actions.save_rule(user, rule, **fields)
                messages.success(request, "Saved.")
                return redirect("rules")
            found = preview(user, fields["kind"], fields["patterns"])
        except Problem as problem:
            field, _, text = str(problem).partition(": ")
            form.add_error(*((field, text) if field in form.fields else (None, str(problem))))
    return show(request, "rule", form=form, rule=rule, preview=found)


@action
def remove(request: Request, id: int) -> str:
    actions.remove_rule(request.user, find(request.user, SiteRule, id))
    return reverse("rules")


@action
def reapply(request: Request) -> str:
    actions.reapply_rules(request.user)
    return reverse("rules")


@page
def suggestions(request: Request, id: int) -> HttpResponse:
    comparison = find(request.user, Comparison, id)
    return show(request, "suggested_rules", comparison=comparison, rules=suggest_rules(comparison))


urlpatterns = [
    path("rules", rules, name="rules"),
    path("rules/new", edit, name="new_rule"),
    path("rules/reapply", reapply, name="reapply_rules"),
    path("rules/<int:id>", edit, name="rule"),
    path("rules/<int:id>/remove", remove, name="remove_rule"),
    path("comparisons/<int:id>/suggested-rules", suggestions, name="suggested_rules"),
]
