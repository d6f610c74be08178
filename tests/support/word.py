"""Reads a DOCX file, and checks the references between its parts, over which Word refuses a file."""

import io
import posixpath
import zipfile

import docx
from lxml import etree

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
# From ECMA-376, as far as the export uses them.
ORDER = {
    "pPr": "pStyle keepNext keepLines numPr pBdr shd bidi spacing ind jc outlineLvl",
    "rPr": "rStyle rFonts b bCs i iCs strike noProof color sz szCs u vertAlign rtl lang",
    "tblPr": "tblStyle bidiVisual tblW tblBorders tblCellMar tblLook",
    "tcPr": "tcW shd",
}


def text_of(element):
    marks = {W + "br": "\n", W + "tab": "\t", W + "footnoteReference": "^"}
    return "".join(marks.get(each.tag) or each.text for each in element.iter(W + "t", *marks))


class Opened:
    def __init__(self, data):
        self.document = docx.Document(io.BytesIO(data))
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self.parts = {n: etree.fromstring(x) for n, x in self.files.items() if n.endswith((".xml", ".rels"))}
        self.body = self.parts["word/document.xml"]
        notes = {x.get(W + "id"): x for x in self.parts["word/footnotes.xml"] if not x.get(W + "type")}
        assert self.values("footnoteReference", "id") == list(notes)
        self.footnotes = [text_of(each).strip() for each in notes.values()]
        self.paragraphs = [(x[0][0].get(W + "val"), text_of(x)) for x in self.body.iter(W + "p")]
        self.text = "\n".join(text for _, text in self.paragraphs)
        self.comments = [(self._anchor(str(x.comment_id)), x.text) for x in self.document.comments]
        assert notes.keys().isdisjoint(self.values("commentReference", "id"))  # LibreOffice mixes them up
        self.links = self._check_relationships()
        self._check_properties()

    def values(self, name, attribute="val", part="document"):
        return [each.get(W + attribute) for each in self.parts[f"word/{part}.xml"].iter(W + name)]

    def _anchor(self, number):
        order = list(self.body.iter())
        start, end, reference = (
            order.index(self.body.find(f".//{W}comment{name}[@{W}id='{number}']"))
            for name in ("RangeStart", "RangeEnd", "Reference")
        )
        assert start < end < reference
        return "".join(each.text for each in order[start:end] if each.tag == W + "t")

    def _check_relationships(self):
        types, links = self.parts["[Content_Types].xml"], []
        named, endings = ({each.get(key) for each in types} - {None} for key in ("PartName", "Extension"))
        assert named <= {f"/{name}" for name in self.files}
        assert all(name.rpartition(".")[2] in endings for name in self.files)
        for name in ("document", "footnotes", "comments"):
            related = {x.get("Id"): x for x in self.parts.get(f"word/_rels/{name}.xml.rels", ())}
            used = {x.get(R + key) for x in self.parts[f"word/{name}.xml"].iter() for key in ("id", "embed")}
            assert used - {None} <= related.keys()
            for each in related.values():
                if each.get("TargetMode") == "External":
                    links.append(each.get("Target"))
                else:
                    assert posixpath.join("word", each.get("Target")) in self.files
        return links

    def _check_properties(self):
        styles = set(self.values("style", "styleId", "styles"))
        assert set(self.values("numId")) <= set(self.values("num", "numId", "numbering"))
        for part in self.parts.values():
            assert {x.get(W + "val") for x in part.iter(W + "pStyle", W + "rStyle", W + "tblStyle")} <= styles
            for name, order in ORDER.items():
                for properties in part.iter(W + name):
                    places = [order.split().index(etree.QName(each).localname) for each in properties]
                    assert places == sorted(set(places))
