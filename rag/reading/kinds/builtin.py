"""The formats that `detect.py` tells apart, since they share containers, signatures or syntax."""

from rag.reading.format import BinaryFormat, Format, TextFormat, imported

DOCUMENT = "a word processor's document"
SLIDES = "a presentation"
WORKBOOK = "a workbook"
PICTURES = ".png .jpg .jpeg .webp .bmp .gif .tif .tiff"

FORMATS: list[Format] = [
    BinaryFormat("pdf", "a PDF", imported("rag.reading.pdf.reader:read_pdf"), ".pdf"),
    BinaryFormat("image", "a picture", imported("rag.reading.image:read_image"), PICTURES),
    BinaryFormat("doc", DOCUMENT, imported("rag.reading.office.doc:read_doc"), ".doc .dot"),
    BinaryFormat("docx", DOCUMENT, imported("rag.reading.office.docx:read_docx"), ".docx .docm .dotx"),
    BinaryFormat("odt", DOCUMENT, imported("rag.reading.office.odf:read_odt"), ".odt"),
    BinaryFormat("rtf", DOCUMENT, imported("rag.reading.office.rtf:read_rtf"), ".rtf"),
    BinaryFormat("epub", "an e-book", imported("rag.reading.office.epub:read_epub"), ".epub"),
    BinaryFormat("ppt", SLIDES, imported("rag.reading.office.ppt:read_ppt"), ".ppt .pps"),
    BinaryFormat("pptx", SLIDES, imported("rag.reading.office.pptx:read_pptx"), ".pptx .pptm .ppsx"),
    BinaryFormat("odp", SLIDES, imported("rag.reading.office.odf:read_odp"), ".odp"),
    BinaryFormat("xls", WORKBOOK, imported("rag.reading.sheets.workbook:read_xls"), ".xls"),
    BinaryFormat("xlsx", WORKBOOK, imported("rag.reading.sheets.workbook:read_xlsx"), ".xlsx .xlsm .xlsb"),
    BinaryFormat("ods", WORKBOOK, imported("rag.reading.sheets.workbook:read_ods"), ".ods"),
    BinaryFormat("zip", "a ZIP archive", None, ".zip"),
    BinaryFormat("eml", "a mail", None, ".eml"),
    BinaryFormat("msg", "a mail", None, ".msg"),
    TextFormat("code", "plain text", imported("rag.reading.textual.plain:read_code")),
    TextFormat("csv", "a table as text", imported("rag.reading.sheets.delimited:read_delimited")),
    TextFormat("html", "a web page", imported("rag.reading.textual.html:read_html")),
    TextFormat("json", "JSON", imported("rag.reading.textual.json:read_json")),
    TextFormat("jsonl", "JSON", imported("rag.reading.textual.json:read_json_lines")),
    TextFormat("markdown", "plain text", imported("rag.reading.textual.markdown:read_markdown")),
    TextFormat("text", "plain text", imported("rag.reading.textual.plain:read_text")),
    TextFormat("xml", "XML", imported("rag.reading.textual.xml:read_xml")),
]
