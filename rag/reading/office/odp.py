"""OpenDocument presentations."""

from pathlib import Path

from lxml import etree

from rag.reading.blocks import Progress, Reading
from rag.reading.office.convert import office_parts
from rag.reading.office.odf import DRAW, TEXT, odf_content, show_objects, take_comments
from rag.reading.office.package import MIN_PICTURE_BYTES, attribute, open_package
from rag.reading.office.slides import Slide, deal_out, new_divider, slides_reading


def read_odp(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        content = odf_content(package)
        footers = {attribute(footer, "name"): footer.text or "" for footer in content.iter("{*}footer-decl")}
        divider = new_divider()
        slides = []
        for page in list(content.iter(f"{DRAW}page")):
            slide = Slide(comments=take_comments(page), has_unread_object=bool(show_objects(package, page)))
            slide.footers = [footers.get(attribute(page, "use-footer-name"), "")]
            sizes = (package.sizes.get(attribute(image, "href"), 0) for image in page.iter(f"{DRAW}image"))
            slide.has_picture = max(sizes, default=0) >= MIN_PICTURE_BYTES
            slides.append(slide)
            element = etree.Element(page.tag)
            page.addprevious(element)
            for tag in (f"{DRAW}frame", f"{DRAW}text-box", f"{TEXT}p"):
                element = etree.SubElement(element, tag)
            element.text = divider
        package.replace("content.xml", content)
        progress(0.3)
        if slides:
            deal_out(office_parts(package.mended(), "odp"), divider, slides)
    return slides_reading(slides)
