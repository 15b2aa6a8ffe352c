from datetime import datetime

from ninja import Query, Router, Status

from portal.actions import accounts
from portal.api.base import In, List, Out, Paging, Request, Text, listed
from portal.models import ApiToken, Role, User
from portal.queries.lookup import find, visible

router = Router(tags=["accounts"])


class UserOut(Out):
    id: int
    username: str
    role: Role
    is_active: bool


class TokenOut(Out):
    id: int
    name: str
    created_at: datetime
    expires_at: datetime


class NewTokenOut(TokenOut):
    secret: str


class UserIn(In):
    username: Text
    role: Role
    password: Text


class StandingIn(In):
    role: Role
    is_active: bool


class TokenIn(In):
    name: Text
    days: int = 90


@router.get("/me", response=UserOut)
def get_me(request: Request) -> object:
    return request.auth


@router.get("/users", response=List[UserOut])
def list_users(request: Request, paging: Query[Paging]) -> object:
    return listed(request, visible(request.auth, User), paging)


@router.post("/users", response={201: UserOut})
def create_user(request: Request, body: UserIn) -> object:
    return Status(201, accounts.create_user(request.auth, body.username, body.role, body.password))


@router.put("/users/{int:id}", response=UserOut)
def update_user(request: Request, id: int, body: StandingIn) -> object:
    user = find(request.auth, User, id)
    accounts.update_user(request.auth, user, body.role, body.is_active)
    return user


@router.get("/tokens", response=List[TokenOut])
def list_tokens(request: Request, paging: Query[Paging]) -> object:
    """Your own."""
    return listed(request, visible(request.auth, ApiToken), paging)


@router.post("/tokens", response={201: NewTokenOut})
def create_token(request: Request, body: TokenIn) -> object:
    """The secret is shown this once."""
    token, secret = accounts.create_token(request.auth, body.name, body.days)
    return Status(201, {**vars(token), "secret": secret})


@router.delete("/tokens/{int:id}", response={204: None})
def revoke_token(request: Request, id: int) -> None:
    accounts.revoke_token(request.auth, find(request.auth, ApiToken, id))
