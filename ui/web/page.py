"""The page: library on the left, chat, Check, Review or Evaluate in the middle, source on the right."""

import os
import sys

import gradio as gr
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.staticfiles import StaticFiles

from rag.services import Services
from ui.web import sign_in
from ui.web.bridge import panel
from ui.web.endpoints import Inbox, Page, add_endpoints
from ui.web.middleware import FOR_EVER, OwnTabs, PageShell, cached
from ui.web.panels.adding import AddingActions, SavingActions
from ui.web.panels.check import Checking
from ui.web.panels.conversations import ConversationActions
from ui.web.panels.dictation import DictationActions
from ui.web.panels.evaluate import DecidingActions, PlanningActions, RunActions
from ui.web.panels.grids import GridActions, GridPlanning
from ui.web.panels.library import FolderActions, LibraryActions
from ui.web.panels.providers import ProviderActions
from ui.web.panels.reviewer import ReviewerActions
from ui.web.panels.source import SourceActions
from ui.web.panels.team import TeamActions
from ui.web.panels.transcript import Answering
from ui.web.templating import STATIC, static_address


def mount_page(app: FastAPI, services: Services) -> FastAPI:
    """Call it last: Gradio takes every path that has no route yet."""
    # Some of Gradio's reporting looks only at the variable, not at `analytics_enabled`.
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    # Or it would put its record of calls through pandas after each one, for a monitoring page that is off.
    os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(sys.maxsize)
    inbox = Inbox(services.settings.max_upload_mb)
    app.include_router(inbox.router)
    app.include_router(sign_in.router)
    app.mount(f"/{static_address()}", cached(StaticFiles(directory=STATIC), FOR_EVER))
    app.mount("/ui", cached(StaticFiles(directory=STATIC), "no-cache"))
    return gr.mount_gradio_app(
        app,
        _blocks(services, inbox),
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


def _blocks(services: Services, inbox: Inbox) -> gr.Blocks:
    """Nothing here is a user's data: Gradio sends one layout to everyone, and each panel fills itself."""
    chats, library = ConversationActions(services), LibraryActions(services)
    runs, deciding = RunActions(services), DecidingActions(services)
    answering, providers = Answering(services), ProviderActions(services)
    checking = Checking(services)
    with (
        Page(title="Footnote", analytics_enabled=False, fill_width=True) as blocks,
        gr.Row(elem_id="footnote"),
    ):
        add_endpoints(services, inbox)
        panel("frame")
        panel("reviewer", ReviewerActions(services))
        with gr.Column(elem_id="sidebar", min_width=0):
            panel("conversations", chats)
            panel("collections", library)
            panel("folders", FolderActions(services))
            panel("documents", library, AddingActions(services))
            panel("team", TeamActions(services))
        with gr.Column(elem_id="chat", min_width=0):
            panel("header", chats)
            panel("evaluate", PlanningActions(services), runs, deciding)
            panel("check", checking, stream=checking.check_text)
            panel("grids", GridPlanning(services), GridActions(services))
            panel("welcome", library)
            panel("transcript", chats, answering, SavingActions(services), stream=answering.write)
            with gr.Column(elem_id="dock", min_width=0):
                panel("composer", deciding, DictationActions(services))
                panel("providers", providers, stream=providers.pull_model)
        with gr.Column(elem_id="source", min_width=0):
            panel("source", SourceActions(services), runs)
    return blocks
