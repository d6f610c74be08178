"""Telling recordings apart, decoding them and finding their speech. No Whisper."""

import base64
import io
import socket
from types import SimpleNamespace

import numpy as np
import pytest

from rag.errors import ReadError
from rag.models.encoders.whisper import Heard, Phrase
from rag.reading import formats
from rag.reading.draft import read_draft
from rag.reading.formats import read_file
from rag.reading.kinds import recordings
from rag.reading.speech import sound
from rag.reading.speech.hearing import hear, hear_clip
from rag.reading.speech.sound import RATE, Sound
from rag.reading.speech.voice import find_speech
from tests.support.recordings import CLIP, recording, silence, speech

SPEECH = speech()
LENGTH = len(SPEECH) / RATE


@pytest.fixture
def read(tmp_path):
    def read(data, name="unnamed", reader=read_file):
        (tmp_path / "file").write_bytes(data)
        return reader(tmp_path / "file", name, lambda share: None)

    return read


def windows_of(samples, most=9, until=999):
    return find_speech([(0.0, samples.astype(np.float32))], most, until, lambda time: None)


@pytest.mark.parametrize(
    "kind",
    [
        ("mp3", "libmp3lame"),
        ("ipod", "aac"),
        ("wav", "pcm_s16le"),
        ("ogg", "libopus"),
        ("flac", "flac"),
        ("adts", "aac"),
        ("mp4", "aac", "mpeg4"),
        ("mov", "aac", "mpeg4"),
        ("webm", "libopus", "libvpx"),
    ],
    ids=lambda kind: kind[0],
)
def test_a_recording_is_known_by_its_bytes_and_goes_on_from_any_moment(kind, read):
    samples = silence(3)
    samples[int(2.5 * RATE) :] = np.sin(np.arange(RATE // 2) / 5) / 2
    data = recording(samples, *kind)
    reading = read(data)
    assert reading.unheard.end == pytest.approx(3, abs=0.2) and not reading.warnings
    pieces = list(Sound(io.BytesIO(data), start=2))
    assert pieces[0][0] == pytest.approx(2, abs=0.01)
    loud = np.abs(np.concatenate([piece for _, piece in pieces])) > 0.2
    assert loud.argmax() / RATE == pytest.approx(0.5, abs=0.1)


def test_a_browser_s_file_states_no_length_and_joined_files_state_one_each(read):
    assert read(CLIP.read_bytes()).unheard.end == pytest.approx(LENGTH, abs=0.1)
    for kind in (("mp3", "libmp3lame"), ("ogg", "libopus")):
        assert read(recording(silence(2), *kind) * 2).unheard.end == pytest.approx(4, abs=0.4)


def test_what_cannot_be_transcribed_says_why(read, monkeypatch):
    whole = recording(silence(9), "mp4", "aac")
    for data, cause in (
        (recording(None, "mp4", video="mpeg4"), "video has no sound"),
        (whole[: len(whole) // 2], "cut short or damaged"),
        (b"OggS\0" + bytes(500), "cut short or damaged"),
        (b"\0\0\0\x18ftypheic" + bytes(500), "not supported"),
    ):
        with pytest.raises(ReadError, match=cause):
            read(data)
    with pytest.raises(ReadError, match="This is a recording"):
        read(whole, reader=read_draft)
    monkeypatch.setattr(sound, "MAX_HOURS", 0.001)
    with pytest.raises(ReadError, match="longer than the limit"):
        read(whole)
    monkeypatch.setattr(recordings, "PACKAGES", ("no_such_package",))
    with pytest.raises(ReadError, match=r"footnote-rag\[speech\]"):
        read(whole)


def test_a_cut_file_says_where_it_ends(read):
    whole = recording(np.tile(SPEECH, 4), "flac", "flac")
    assert "cut short: it ends at 0:0" in read(whole[: len(whole) // 2]).warnings[0]


@pytest.mark.parametrize(
    "text", ["ID3 tags name a song.", "The free hand", "RIFF is a container", "OggS are"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_is_not_taken_for_a_recording(text, encoding):
    assert recordings.container_of(text.encode(encoding)) is None


def test_a_playlist_is_never_followed(read, tmp_path):
    (tmp_path / "other.wav").write_bytes(recording(SPEECH))
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        for text in (
            f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{address}\n#EXT-X-ENDLIST\n",
            f"ffconcat version 1.0\nfile '{tmp_path / 'other.wav'}'\n",
        ):
            reading = read(text.encode(), "talk.mp3")
            assert not reading.unheard and "holds plain text" in reading.warnings[0]
            with pytest.raises(ReadError):  # FFmpeg itself would skip the tag, and find the list
                read(b"ID3\x04\0\0\0\0\0\0" + text.encode(), "talk.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_recording_may_be_larger_than_another_file(read, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(formats, "MAX_RECORDING_BYTES", 40_000)
    assert read(recording(silence(1))).unheard
    for data in (b"words " * 200, recording(silence(2))):
        with pytest.raises(ReadError, match="larger than the limit"):
            read(data)


def test_silence_and_noise_hold_no_speech():
    noise = np.random.default_rng(0).normal(size=4 * RATE)
    assert windows_of(np.concatenate([silence(3), noise / 20])) == ([], None)
    assert windows_of(silence(9), until=2) == ([], pytest.approx(2, abs=0.1))


def test_pauses_are_left_out_of_a_window_and_not_of_its_times():
    (window,), _ = windows_of(np.concatenate([silence(5), SPEECH, silence(12), SPEECH]))
    length = len(window.samples) / RATE
    assert length < 2 * LENGTH + 2
    assert window.in_recording(0, length / 2)[0] == pytest.approx(5, abs=0.2)
    # A phrase that the model lets begin just before the pause.
    assert window.in_recording(LENGTH - 0.4, length)[0] == pytest.approx(17 + LENGTH, abs=0.2)


def test_long_speech_is_cut_in_a_pause_and_nothing_is_lost():
    (window,), resume = windows_of(np.tile(SPEECH, 9), most=1)
    assert 18 <= len(window.samples) / RATE <= 30 and resume == pytest.approx(window.end, abs=0.2)
    assert window.frames[-1].speech < 0.3


def test_a_long_clip_is_refused_before_a_model_is_loaded():
    with pytest.raises(ReadError, match="lasts 0:03, and the limit is 0:02"):
        hear_clip(None, "no model", base64.b64encode(CLIP.read_bytes()).decode(), "", 2)


def test_skipped_speech_is_tried_in_halves_each_in_its_language_and_then_reported():
    languages = iter([{"en": 0.6, "de": 0.4}, {"en": 0.5, "cy": 0.5}, {"de": 0.99}])
    replies = iter(
        [
            [Phrase(0, 3, "Lost."), Phrase(3, 14, "")],
            [Phrase(0, 3, "It ends.")],
            [Phrase(0, 2, " neu."), Phrase(2, 6, "")],
        ]
    )
    asked = []
    whisper = SimpleNamespace(
        at_once=1,
        listen=lambda samples: Heard(None, 0, next(languages)),
        write=lambda heard, language, spoken: asked.append(language) or next(replies),
    )
    heard = hear(io.BytesIO(recording(np.tile(SPEECH, 4))), whisper, 0, 4, None, lambda moment: None)
    assert [cue.text for cue in heard["cues"]] == ["It ends.", "Neu."] and asked == ["en", "en", "de"]
    assert len(heard["unclear"]) == 1 and heard["unclear"][0][0] > heard["cues"][1].start
