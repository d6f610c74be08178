"""Routes for accounts, API tokens and sharing."""

from fastapi import APIRouter
from pydantic import BaseModel, Field, SecretStr

from rag.teams.access import Share, ShareInForce
from rag.teams.accounts import Account, ApiToken, NewToken
from ui.api.access import ActingUser, AppServices
from ui.api.documents import Deleted

router = APIRouter(prefix="/rag", tags=["teams"])


class Me(BaseModel):
    name: str | None = Field(description="Null while there are no accounts.")
    is_admin: bool


class Users(BaseModel):
    users: list[Account]


class NewUser(BaseModel):
    name: str
    password: SecretStr
    is_admin: bool = False


class Role(BaseModel):
    is_admin: bool


class NewPassword(BaseModel):
    password: SecretStr
    current: SecretStr = Field(default=SecretStr(""), description="Needed to change one's own.")


class Changed(BaseModel):
    changed: str


class TokenList(BaseModel):
    tokens: list[ApiToken]


class TokenLabel(BaseModel):
    label: str


class Shares(BaseModel):
    shares: list[ShareInForce]


class CollectionShare(Share):
    collection: str | None = None


@router.get("/me")
async def me(user: ActingUser) -> Me:
    return Me(name=user.name, is_admin=user.is_admin)


@router.get("/users")
def list_users(services: AppServices, user: ActingUser) -> Users:
    return Users(users=services.accounts.all(user))


@router.post("/users", status_code=201)
def add_user(services: AppServices, user: ActingUser, new: NewUser) -> Account:
    """The first is an administrator and gets all that is there. From then on, everyone must sign in."""
    return services.accounts.add(user, new.name, new.password.get_secret_value(), new.is_admin)


@router.put("/users/{name}/role")
def set_role(services: AppServices, user: ActingUser, name: str, role: Role) -> Account:
    return services.accounts.set_admin(user, name, role.is_admin)


@router.put("/users/{name}/password")
def set_password(services: AppServices, user: ActingUser, name: str, new: NewPassword) -> Changed:
    services.accounts.set_password(
        user, name, new.password.get_secret_value(), new.current.get_secret_value()
    )
    return Changed(changed=name)


@router.delete("/users/{name}")
def remove_user(
    services: AppServices,
    user: ActingUser,
    name: str,
    give_to: str | None = None,
    delete_collections: bool = False,
) -> Deleted:
    """With its conversations. Its collections go to `give_to`, or are deleted."""
    services.accounts.remove(user, name, give_to, delete_collections)
    return Deleted(deleted=name)


@router.get("/users/{name}/tokens")
def list_tokens(services: AppServices, user: ActingUser, name: str) -> TokenList:
    return TokenList(tokens=services.tokens.all(user, name))


@router.post("/users/{name}/tokens", status_code=201)
def add_token(services: AppServices, user: ActingUser, name: str, new: TokenLabel) -> NewToken:
    return services.tokens.add(user, new.label, name)


@router.delete("/users/{name}/tokens/{token_id}")
def revoke_token(services: AppServices, user: ActingUser, name: str, token_id: str) -> Deleted:
    services.tokens.revoke(user, token_id, name)
    return Deleted(deleted=token_id)


@router.get("/shares")
def list_shares(services: AppServices, user: ActingUser, collection: str | None = None) -> Shares:
    return Shares(shares=services.sharing.of(user, collection))


@router.put("/shares")
def set_share(services: AppServices, user: ActingUser, share: CollectionShare) -> Shares:
    """Gives all of the collection's shares."""
    return Shares(shares=services.sharing.set(user, share.collection, share))
