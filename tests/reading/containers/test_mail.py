import struct
from email.message import EmailMessage

import pytest
from compressed_rtf import compress

from tests.support.files import ole, picture, zipped


def mail(subject="Liegeplätze", body="Quay four is closed."):
    message = EmailMessage()
    message["Subject"], message["From"], message["To"] = (
        subject,
        "Büro <port@example.org>",
        "crew@example.org",
    )
    message.set_content(body, cte="base64")
    return message


def files(reading):
    return {member.name: member.path.read_bytes() for member in reading.members}


def test_headers_and_one_of_the_alternatives(read):
    message = mail()
    message.add_alternative("<p>Quay <b>four</b> is closed.</p>", subtype="html")
    reading = read(message.as_bytes(), "a.txt")
    assert (
        reading.text
        == "Liegeplätze\nFrom: Büro <port@example.org>\nTo: crew@example.org\nQuay four is closed."
    )
    assert reading.blocks[-1].section == ("Liegeplätze",)


def test_attachments_at_any_depth_but_no_logos(read):
    inner = mail("Fees")
    inner.add_attachment(zipped({"a.txt": "One"}), maintype="application", subtype="zip", filename="b.zip")
    message = mail()
    for name, size in {"logo.png": (200, 60), "screen.png": (600, 400)}.items():
        message.add_related(
            picture(*size), maintype="image", subtype="png", filename=name, disposition="inline"
        )
    message.add_attachment("Two", filename="../港.txt")
    message.add_attachment("Three", filename="港.txt")
    message.add_attachment(inner)
    found = files(read(zipped({"m.eml": message.as_bytes()})))
    names = ["screen.png", "港.txt", "港 (2).txt", "Fees.eml", "Fees.eml/b.zip/a.txt"]
    assert list(found) == ["m.eml", *(f"m.eml/{name}" for name in names)]
    assert found["m.eml/港 (2).txt"] == b"Three\n"
    assert read(found["m.eml/Fees.eml"]).text.endswith("Attachments: b.zip\nQuay four is closed.")


@pytest.mark.parametrize(
    ("kind", "body", "encoding"),
    [
        ("charset=iso-8859-1", "Le café coûte 4 € au port.", "cp1252"),
        ("charset=us-ascii", "Le café coûte 4 € au port.", "utf-8"),
        ("charset=unknown-8bit", "Le café coûte 4 € au port.", "utf-8"),
        ("format=flowed", "Le café coûte \r\n4 € au port.", "utf-8"),
        ("charset=utf-8", "Le café coûte 4 € au port.", "utf-16"),
    ],
)
def test_loosely_written_mail(read, kind, body, encoding):
    text = f"From: a@@b <\r\nDate: Monday\r\nSubject: Café\r\nContent-Type: text/plain; {kind}\r\n\r\n{body}"
    if encoding == "cp1252":
        text = text.replace("Café", "=?iso-8859-1?q?Caf=E9?=")
    assert read(text.encode(encoding)).text == "Café\nFrom: a@@b <\nDate: Monday\nLe café coûte 4 € au port."


def test_a_cut_or_encrypted_message_says_so(read):
    message = mail()
    message.add_attachment("Two" * 99, filename="a.txt")
    assert "cut short" in read(message.as_bytes()[:-100]).warnings[0]
    sealed = read("Subject: Fees\nMIME-Version: 1.0\nContent-Type: application/pkcs7-mime\n\nUXVheQ==")
    assert (sealed.text, "encrypted" in sealed.warnings[0]) == ("Fees", True)


def test_a_mailbox(read):
    line = b"From port@example.org Mon May  6 10:00:00 2024\n"
    reading = read(line + mail("One").as_bytes() + b"\n" + line + mail("Two", "From noon on.").as_bytes())
    assert [block.text for block in reading.blocks if block.kind == "heading"] == ["One", "Two"]
    assert reading.blocks[-1].text == "From noon on."


def test_a_saved_web_page(read):
    page = EmailMessage()
    page["MIME-Version"] = "1.0"
    html = "<title>Fees</title><nav>Home</nav><p>Quay four</p>"
    page.add_related(html, subtype="html", headers=["Content-Location: https://example.org/"])
    page.add_related("p {}", subtype="css")
    reading = read(page.as_bytes(), "a.mhtml")
    assert (reading.text, reading.members) == ("Fees\nQuay four", [])


def outlook(properties, header=32, numbers=(), **folders):
    table = bytes(header) + b"".join(struct.pack("<HH4xQ", 3, key, value) for key, value in numbers)
    streams = {
        f"__substg1.0_{key}": value.encode("utf-16-le") if isinstance(value, str) else value
        for key, value in properties.items()
    }
    return {"__properties_version1.0": table, **streams} | {
        f"__{name[:-1]}_version1.0_#0000000{name[-1]}": folder for name, folder in folders.items()
    }


def test_an_outlook_message_with_a_file_and_a_message_attached(read):
    inner = outlook({"0037001F": "Gebühren", "10090102": compress(rb"{\rtf1\ansi Caf\'e9 is open.}")}, 24)
    message = outlook(
        {"0037001E": "Порт".encode("cp1251"), "1000001F": "Closed.", "10130102": b"<p>Quay <b>four</b></p>"},
        numbers=[(0x3FFD, 1251)],
        recip0=outlook({"3001001F": "Crew", "3003001F": "crew@example.org"}, 8, [(0x0C15, 2)]),
        attach0=outlook({"3707001F": "港.txt", "37010102": b"One"}, 8),
        attach1=outlook({"3701000D": inner}, 8),
        attach2=outlook({"3707001F": "plan.docx"}, 8),
    )
    reading = read(ole(message))
    assert reading.text == "Порт\nCc: Crew <crew@example.org>\nAttachments: 港.txt, Gebühren.eml\nQuay four"
    assert reading.warnings == ["The attachment “plan.docx” is empty, a link or an object, and was not read."]
    found = files(reading)
    assert (found["港.txt"], read(found["Gebühren.eml"]).text) == (b"One", "Gebühren\nCafé is open.")


def test_flowed_lines_are_joined_within_one_depth_of_quoting(read):
    head = "Subject: Berth\nContent-Type: text/plain; format=flowed\n\n"
    text = read(head + ">> Is it \n>> Free? \n> It \n> Is.\n> \n> Bo \nGood.", "a.eml").text
    assert text == "Berth\n>> Is it Free?\n> It Is.\n> Bo\nGood."


def test_struck_text_in_a_mail_is_reported(read):
    reading = read("Subject: Berth\nContent-Type: text/html\n\nQuay <s>4</s>5", "a.eml")
    assert (reading.text, reading.warnings) == (
        "Berth\nQuay 5",
        ["Struck-through text was left out (1 place)."],
    )
