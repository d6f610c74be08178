"""The path that users get, with whisper-tiny: OpenAI's safetensors are converted, and then transcribe."""

import io
from difflib import SequenceMatcher

import numpy as np
import psutil
import pytest
from fastapi.testclient import TestClient

from rag.models.encoders.loader import Encoders
from rag.models.encoders.source import HubModel
from rag.models.encoders.whisper import ROLE
from rag.reading.speech import transcriber
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.recordings import CLIP, SAID, recording, silence, speech
from tests.support.waiting import eventually, settled
from ui.api.app import create_api


def is_what_was_said(text):
    """But for a few letters, since this is the smallest model."""
    return SequenceMatcher(None, text.lower(), SAID.lower()).ratio() > 0.9


def test_a_video_and_a_dictation_are_transcribed(settings, encoders, tmp_path, monkeypatch):
    hub = HubModel("openai/whisper-tiny", Settings(), ROLE)
    hub.download(lambda share: None)
    fresh = Encoders(Settings(cache_dir=tmp_path / "cache", speech_model=str(hub.folder)))
    monkeypatch.setitem(encoders._slots, ROLE.name, fresh._slots[ROLE.name])
    monkeypatch.setattr(transcriber, "IDLE_SECONDS", 0.3)
    video = recording(np.concatenate([silence(7), speech()]), "mp4", "aac", "mpeg4")
    with (
        Services(settings, encoders) as services,
        TestClient(create_api(services), "http://localhost") as web,
    ):
        added = services.library.add(LOCAL_USER, "talk.mp4", io.BytesIO(video))
        before = set(settings.data_dir.rglob("originals/[0-9a-f]*"))
        reply = web.post("/rag/dictation?language=xx-YY", content=CLIP.read_bytes())
        assert is_what_was_said(reply.json()["text"]) and reply.json()["language"] == "en"
        assert set(settings.data_dir.rglob("originals/[0-9a-f]*")) == before

        document = settled(services, added.id)
        assert (document.status, document.warnings) == ("ready", [])
        segments = web.get(f"/rag/documents/{added.id}/segments").json()["segments"]
        assert is_what_was_said(" ".join(each["text"] for each in segments))
        assert [each["seconds"][0] for each in segments] == pytest.approx([7, 9.2], abs=0.4)
        (found,) = web.post("/rag/search", json={"query": "When does the ferry leave?"}).json()["passages"]
        assert found["seconds"] == [segments[0]["seconds"][0], segments[1]["seconds"][1]]

        workers = services.transcriber._recordings, services.transcriber._clips
        eventually(lambda: not any(psutil.pid_exists(each._child.process.pid) for each in workers))
