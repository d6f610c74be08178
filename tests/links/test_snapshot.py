import pytest
from selectolax.lexbor import LexborHTMLParser

from rag.reading.textual.html import read_html
from rag.reading.textual.snapshot import examine
from tests.support.site import page

PROSE = "<p>The harbour is open all year, and visiting boats may stay for ten nights.</p>"
CONTENT = """<style>.old { text-decoration: line-through }</style><h1>Fees</h1>
<p onclick="go()" style="background: url(/a.png)">It costs <span class="old">$4</span>
$5<sup><a href="#n">[1]</a></sup>
for 10<sup>2</sup> m, &lt;b&gt; <a href="javascript:go()">and</a> <a href="terms">more</a>.</p>
<img src="/b.png" alt="A map of the berths"><iframe src="/c"></iframe><object data="/d"></object>
<link rel="stylesheet" href="/e"><video poster="/f"></video><svg><image href="/g"/></svg><script>go()</script>
<form action="/h"><input type="hidden" value="token"><input type="image" src="/i"></form>
<ol start="3" type="a"><li>Moor<li>Pay</ol><pre>\n\n  a\n  b</pre>
<table background="/j"><caption>Rates</caption><tr><th>Boat<th>Fee<tr><td>Yacht<td>9</table>"""


@pytest.fixture
def examined(tmp_path):
    def examined(data, charset=None):
        (path := tmp_path / "page").write_bytes(data if isinstance(data, bytes) else data.encode())
        return examine(path, "", True, charset, "https://harbour.example/fees")

    return examined


def test_the_main_content_reads_as_it_did_and_can_load_nothing(examined):
    around = "<nav>Home</nav><div>We use cookies.</div><main>{}</main><footer>Imprint</footer>"
    content = examined(page(around.format(CONTENT)))["content"]
    assert read_html(page(content), print) == read_html(page(CONTENT), print)
    kept = {pair for node in LexborHTMLParser(content).css("*") for pair in node.attributes.items()}
    assert kept == {
        *(("href", f"https://harbour.example/{each}") for each in ("fees#n", "terms")),
        *[("style", "text-decoration:line-through"), ("alt", "A map of the berths")],
        *[("start", "3"), ("type", "a")],
    }
    assert not any(word in content for word in ("go()", "token", "<iframe", "<object", "<link", "<form"))


@pytest.mark.parametrize(
    ("text", "encoding", "header", "meta"),
    [
        ("Цена", "koi8-r", "koi8-r", "windows-1251"),
        ("Cena ľ", "iso-8859-2", None, "iso-8859-2"),
        ("“5 €”", "cp1252", "iso-8859-1", ""),
        ("料金①", "cp932", "shift_jis", ""),
        ("Gebühr", "utf-8-sig", "iso-8859-1", ""),
        ("Gebühr", "cp1252", "utf-8", "latin1"),
        ("Gebühr", "utf-8", "zlib", "utf-16"),
    ],
)
def test_the_charset_is_honoured(examined, text, encoding, header, meta):
    assert text in examined(page(f'<meta charset="{meta}">{text}').encode(encoding), header)["content"]


@pytest.mark.parametrize(
    ("body", "needs"),
    [
        ("<h1>Welcome back</h1><form><input name=a><input type=password></form>", "sign-in"),
        ("<main><h1>Anmelden</h1><input autocomplete='username webauthn'></main>" + PROSE * 3, "sign-in"),
        ("<div id=root></div><script src=/a.js></script>" + PROSE, "scripts"),
        ("<p>Bitte aktivieren Sie JavaScript, um fortzufahren.</p><script></script>", "scripts"),
        ("Loading…<script></script>", "scripts"),
        ("<meta http-equiv=Refresh content='0; URL=/next'>Moved", "forwarding"),
        ("<iframe src=/a></iframe>", "frames"),
        ("<img src=a.png>", "text"),
        (PROSE + "<script></script>", None),
        (PROSE + "<script></script><noscript><img src=/count></noscript>", None),
        (f"<main>{PROSE}</main><form>Members: <input type=password></form>", None),
        (PROSE + "<div hidden><input type=password></div>", None),
        (PROSE * 20 + "<input type=password>", None),
        (f"<div id=app></div><script></script><noscript>{PROSE * 20}</noscript>", None),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_page_says_what_it_needs(examined, body, needs):
    assert examined(page(body))["needs"] == needs


@pytest.mark.parametrize(
    ("box", "is_kept"),
    [
        ('<div class="ad advert">Buy oars today for only $99!</div>', False),
        ('<aside class="ad"><b>Sponsored</b>Oars, $99</aside>', False),
        ('<div class="share">Share on Facebook | Share on X</div>', False),
        ('<div class="share">Share price: $42</div>', True),
        ('<div class="ad">Deckhand wanted, $20 an hour</div>', True),
        ('<div class="has-ads lead">Advertisement rates rose.</div>', True),
        (f'<div class="advert">{"A dinghy is for sale. " * 30}</div>', True),
        ('<div class="advert">A dinghy is for sale at $900.</div>' * 20, True),
    ],
)
def test_adverts_and_share_buttons_go_and_content_stays(examined, box, is_kept):
    content = examined(page(f"<article>{PROSE * 3}{box}</article>"))["content"]
    assert (content != examined(page(f"<article>{PROSE * 3}</article>"))["content"]) == is_kept
