"""What every route is given."""

from typing import Annotated

from fastapi import Depends, Request

from rag.services import Services
from rag.types import User
from ui.api.gate import user_of


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _acting_user(request: Request) -> User:
    return user_of(request.scope)


AppServices = Annotated[Services, Depends(_services)]
ActingUser = Annotated[User, Depends(_acting_user)]
