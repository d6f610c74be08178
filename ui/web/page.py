"""Mounts the page on the one ASGI app."""

import os
from pathlib import Path

import gradio as gr
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.staticfiles import StaticFiles

from rag.services import Services
from ui.web import sign_in
from ui.web.layout import build_blocks
from ui.web.shell import AlwaysRevalidate, PageShell
from ui.web.tabs import OwnTabs

STATIC = Path(__file__).parent / "static"


def mount_page(app: FastAPI, services: Services) -> FastAPI:
    """Call it last: Gradio takes every path that has no route yet."""
    # Some of Gradio's reporting looks only at the variable, not at `analytics_enabled`.
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    app.include_router(sign_in.router)
    app.mount("/ui", AlwaysRevalidate(StaticFiles(directory=STATIC)))
    return gr.mount_gradio_app(
        app,
        build_blocks(services),
        path="/",
        app_kwargs={"middleware": [Middleware(PageShell), Middleware(OwnTabs)]},
        theme=gr.themes.Base(font=["system-ui"], font_mono=["monospace"]),
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        show_error=False,
        ssr_mode=False,
        mcp_server=False,
        pwa=False,  # Gradio's manifest has Gradio's icons; ours is in static/
    )
