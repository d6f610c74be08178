"""Routes for synced folders."""

from fastapi import APIRouter

router = APIRouter(prefix="/rag", tags=["folders"])
