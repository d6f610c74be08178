"""The OpenAI-style routes."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1", tags=["openai"])
