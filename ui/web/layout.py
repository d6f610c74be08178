"""The page: library on the left, chat or Evaluate in the middle, source on the right."""

import gradio as gr

from rag.services import Services
from ui.web.bridge import panel
from ui.web.panels.answering import Answering
from ui.web.panels.conversations import ConversationActions
from ui.web.panels.deciding import DecidingActions
from ui.web.panels.folders import FolderActions
from ui.web.panels.library import LibraryActions
from ui.web.panels.planning import PlanningActions
from ui.web.panels.providers import ProviderActions
from ui.web.panels.reviewer import ReviewerActions
from ui.web.panels.runs import RunActions
from ui.web.panels.source import SourceActions
from ui.web.panels.team import TeamActions
from ui.web.panels.welcome import WelcomeActions


def build_blocks(services: Services) -> gr.Blocks:
    """Nothing here is a user's data: Gradio sends one layout to everyone, and each panel fills itself."""
    chats = ConversationActions(services)
    library = LibraryActions(services)
    providers = ProviderActions(services)
    welcome = WelcomeActions(services)
    reviewer = ReviewerActions(services)
    source = SourceActions(services)
    answering = Answering(services)
    runs = RunActions(services)
    deciding = DecidingActions(services)
    team = TeamActions(services)

    with (
        gr.Blocks(title="Footnote", analytics_enabled=False, fill_width=True) as blocks,
        gr.Row(elem_id="footnote"),
    ):
        panel("frame")
        panel("reviewer", [reviewer.show_reviewer, reviewer.choose_reviewer, reviewer.review_answer])
        with gr.Column(elem_id="sidebar", min_width=0):
            panel(
                "conversations",
                [chats.list_conversations, chats.rename_conversation, chats.delete_conversation],
            )
            panel(
                "collections",
                [
                    library.open_collection,
                    library.create_collection,
                    library.rename_collection,
                    library.delete_collection,
                    library.collection_quotes,
                    library.old_quotes,
                ],
            )
            panel("folders", FolderActions(services).all)
            panel(
                "documents",
                [
                    library.list_documents,
                    library.matching_documents,
                    library.remove_document,
                    library.document_quotes,
                    library.rebuild_index,
                ],
            )
            panel(
                "team",
                [
                    *(team.who_am_i, team.show_account, team.change_password),
                    *(team.add_token, team.revoke_token, team.show_shares, team.set_share),
                ],
            )
        with gr.Column(elem_id="chat", min_width=0):
            panel("header", [chats.export_conversation])
            _evaluate_panel(PlanningActions(services), runs, deciding)
            panel("welcome", [welcome.greet, welcome.add_samples])
            panel(
                "transcript",
                [
                    *(chats.open_conversation, chats.conversation_revision, chats.choose_version),
                    *(chats.export_table, chats.mark_answer, answering.stop_answer),
                ],
                stream=answering.write,
            )
            with gr.Column(elem_id="dock", min_width=0):
                panel("composer", [deciding.default_mode])
                panel(
                    "providers",
                    [
                        providers.show_provider,
                        providers.choose_provider,
                        providers.save_key,
                        providers.forget_key,
                    ],
                    stream=providers.pull_model,
                )
        with gr.Column(elem_id="source", min_width=0):
            panel(
                "source", [source.show_source, source.show_document, source.explain_answer, runs.show_result]
            )
    return blocks


def _evaluate_panel(planning: PlanningActions, runs: RunActions, deciding: DecidingActions) -> None:
    panel(
        "evaluate",
        [
            *(planning.show_form, planning.show_model, planning.start_runs, planning.save_evaluation),
            *(planning.read_questions, planning.marked_questions, planning.draft_questions),
            planning.show_questions,
            *(runs.show_runs, runs.show_run, runs.show_comparison, runs.export_runs),
            *(runs.stop_run, runs.resume_run, runs.delete_run),
            *(deciding.promote_run, deciding.reject_run, deciding.roll_back, deciding.show_log),
            *(deciding.show_saved, deciding.rerun_saved, deciding.set_webhook, deciding.delete_saved),
            *(deciding.show_prices, deciding.save_prices),
        ],
    )
