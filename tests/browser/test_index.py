import io
from datetime import date, timedelta

import httpx
from playwright.sync_api import expect

from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.browser import Tab
from tests.support.embedding_wire import EmbeddingWire
from tests.support.server import page_server
from tests.support.waiting import settled


def test_the_page_filters_documents_rebuilds_the_index_and_says_where_text_goes(browser, encoders, tmp_path):
    with Services(Settings(data_dir=tmp_path), encoders) as services:
        for number in range(9):
            name, text = f"berth {number}.{'txt' if number else 'md'}", f"Berth {number} is for boats."
            settled(services, services.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id)
    with EmbeddingWire() as wire:
        settings = Settings(data_dir=tmp_path, **wire.embedder_settings("openai"))
        with Services(settings) as services, page_server(services) as url, browser.new_context() as context:
            services.indexer.index()  # as a server does when it starts
            tab = Tab(context, url)
            picker, count = tab.page.locator(".provider-picker"), tab.page.locator(".tick-all label")
            expect(picker).to_contain_text("every document and question is sent to 127.0.0.1")
            expect(picker).not_to_contain_text("stays on this computer")

            tab.button("Rebuild the index").click()
            expect(tab.page.locator(".outdated")).to_have_count(0)
            tab.wait_until_ready(9)
            assert "Berth 8 is for boats." in wire.embedded
            assert httpx.post(f"{url}/rag/reindex").json() == {"queued": 0}

            tab.button("Filter by type or date").click()
            tab.page.get_by_label("File type").select_option("md")
            expect(tab.documents).to_have_count(1)
            expect(count).to_have_text("1 of 9 included")
            tab.page.get_by_label("Added from").fill(str(date.today() + timedelta(days=1)))
            expect(count).to_have_text("0 of 9 included")
            tab.button("Filter by type or date").click()
            expect(tab.documents).to_have_count(9)
            expect(count).to_have_text("9 of 9 included")
            assert tab.faults == []
