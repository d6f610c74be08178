"""What every route is given."""

from typing import Annotated

from fastapi import Depends, Request

from rag.services import Services
from rag.types import LOCAL_USER, User


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _acting_user() -> User:
    return LOCAL_USER


AppServices = Annotated[Services, Depends(_services)]
ActingUser = Annotated[User, Depends(_acting_user)]
