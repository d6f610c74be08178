{# The names are those of Word's own styles, so that pasted text takes on a firm's template. #}
{%- macro size(points) %}<w:sz w:val="{{ (2 * points) | int }}"/><w:szCs w:val="{{ (2 * points) | int }}"/>{% endmacro %}
{%- macro style(id, name, type="paragraph", own=false) %}
<w:style w:type="{{ type }}"{% if own %} w:customStyle="1"{% endif %} w:styleId="{{ id }}">
  <w:name w:val="{{ name }}"/>
  {% if type == "paragraph" %}<w:basedOn w:val="Normal"/>{% endif %}
  {% if id.startswith(("Heading", "Title")) %}<w:next w:val="BodyText"/>{% endif %}
  <w:qFormat/>
  {{ caller() }}
</w:style>
{% endmacro %}
{%- macro tight(before, after) %}<w:spacing w:before="{{ before }}" w:after="{{ after }}" w:line="240" w:lineRule="auto"/>{% endmacro %}
{%- set bold %}<w:b/><w:bCs/>{% endset %}
{%- set muted %}<w:color w:val="595959"/>{% endset %}
{%- set code %}<w:rFonts w:ascii="Courier New" w:hAnsi="Courier New" w:cs="Courier New"/><w:noProof/>{% endset -%}
<w:styles xmlns:w="{{ w }}">
  <w:docDefaults>
    <w:rPrDefault>
      <w:rPr><w:rFonts w:ascii="Calibri" w:hAnsi="Calibri" w:eastAsia="SimSun" w:cs="Arial"/>{{ size(11) }}</w:rPr>
    </w:rPrDefault>
    <w:pPrDefault><w:pPr><w:spacing w:after="140" w:line="269" w:lineRule="auto"/></w:pPr></w:pPrDefault>
  </w:docDefaults>
  <w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/></w:style>
  <w:style w:type="character" w:default="1" w:styleId="DefaultParagraphFont"><w:name w:val="Default Paragraph Font"/></w:style>
  <w:style w:type="table" w:default="1" w:styleId="TableNormal"><w:name w:val="Normal Table"/></w:style>
  {% call style("BodyText", "Body Text") %}{% endcall %}
  {% call style("Title", "Title") %}<w:pPr><w:keepNext/>{{ tight(0, 80) }}</w:pPr><w:rPr>{{ bold }}{{ size(18) }}</w:rPr>{% endcall %}
  {% call style("Date", "Date") %}<w:pPr>{{ tight(0, 280) }}</w:pPr><w:rPr>{{ muted }}{{ size(10) }}</w:rPr>{% endcall %}
  {% for points in [14, 12, 11, 11, 11, 11, 11] %}
  {% call style("Heading" ~ loop.index, "heading " ~ loop.index) %}
  <w:pPr><w:keepNext/><w:keepLines/>{{ tight(360 if loop.first else 220, 100) }}<w:outlineLvl w:val="{{ loop.index0 }}"/></w:pPr>
  <w:rPr>{{ bold }}{% if loop.index > 3 %}<w:i/><w:iCs/>{% endif %}{{ size(points) }}</w:rPr>
  {% endcall %}
  {% endfor %}
  {% for kind in ["Bullet", "Number", "Continue"] %}
  {% call style("List" ~ kind, "List " ~ kind) %}<w:pPr><w:spacing w:after="80"/></w:pPr>{% endcall %}
  {% endfor %}
  {% call style("Quote", "Quote") %}<w:pPr><w:ind w:left="425" w:right="425"/></w:pPr><w:rPr><w:color w:val="404040"/></w:rPr>{% endcall %}
  {% call style("HTMLPreformatted", "HTML Preformatted") %}
  <w:pPr><w:shd w:val="clear" w:color="auto" w:fill="F4F4F4"/>{{ tight(60, 160) }}</w:pPr><w:rPr>{{ code }}{{ size(9) }}</w:rPr>
  {% endcall %}
  {% call style("Caption", "caption") %}<w:pPr>{{ tight(0, 200) }}<w:jc w:val="center"/></w:pPr><w:rPr>{{ size(9.5) }}</w:rPr>{% endcall %}
  {% call style("FootnoteText", "footnote text") %}<w:pPr>{{ tight(0, 50) }}</w:pPr><w:rPr>{{ size(9) }}</w:rPr>{% endcall %}
  {% call style("CommentText", "annotation text") %}<w:pPr>{{ tight(0, 60) }}</w:pPr><w:rPr>{{ size(10) }}</w:rPr>{% endcall %}
  {% call style("Footer", "footer") %}<w:pPr>{{ tight(0, 0) }}<w:jc w:val="center"/></w:pPr><w:rPr>{{ muted }}{{ size(9) }}</w:rPr>{% endcall %}
  {% call style("Figure", "Figure", own=true) %}<w:pPr><w:keepNext/>{{ tight(120, 80) }}<w:jc w:val="center"/></w:pPr>{% endcall %}
  {% call style("Remark", "Remark", own=true) %}<w:pPr>{{ tight(60, 60) }}</w:pPr><w:rPr>{{ muted }}{{ size(9) }}</w:rPr>{% endcall %}
  {% call style("Rule", "Rule", own=true) %}
  <w:pPr><w:pBdr><w:bottom w:val="single" w:sz="4" w:space="1" w:color="BFBFBF"/></w:pBdr></w:pPr><w:rPr>{{ size(4) }}</w:rPr>
  {% endcall %}
  {% call style("TableText", "Table Text", own=true) %}<w:pPr>{{ tight(50, 50) }}</w:pPr><w:rPr>{{ size(10) }}</w:rPr>{% endcall %}
  {% call style("AfterTable", "After Table", own=true) %}<w:pPr>{{ tight(0, 0) }}</w:pPr><w:rPr>{{ size(6) }}</w:rPr>{% endcall %}
  {% call style("Strong", "Strong", "character") %}<w:rPr>{{ bold }}</w:rPr>{% endcall %}
  {% call style("Emphasis", "Emphasis", "character") %}<w:rPr><w:i/><w:iCs/></w:rPr>{% endcall %}
  {% call style("HTMLCode", "HTML Code", "character") %}<w:rPr>{{ code }}{{ size(10) }}</w:rPr>{% endcall %}
  {% call style("Hyperlink", "Hyperlink", "character") %}<w:rPr><w:color w:val="0563C1"/><w:u w:val="single"/></w:rPr>{% endcall %}
  {% call style("FootnoteReference", "footnote reference", "character") %}<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>{% endcall %}
  {% call style("CommentReference", "annotation reference", "character") %}<w:rPr>{{ size(8) }}</w:rPr>{% endcall %}
  <w:style w:type="table" w:styleId="TableGrid">
    <w:name w:val="Table Grid"/>
    <w:basedOn w:val="TableNormal"/>
    <w:tblPr>
      <w:tblBorders>
        {% for side in ["top", "left", "bottom", "right", "insideH", "insideV"] %}
        <w:{{ side }} w:val="single" w:sz="4" w:space="0" w:color="BFBFBF"/>
        {% endfor %}
      </w:tblBorders>
      <w:tblCellMar><w:left w:w="100" w:type="dxa"/><w:right w:w="100" w:type="dxa"/></w:tblCellMar>
    </w:tblPr>
  </w:style>
</w:styles>
