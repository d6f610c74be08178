{% set word = "application/vnd.openxmlformats-officedocument.wordprocessingml" -%}
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
  <Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
  <Default Extension="xml" ContentType="application/xml"/>
  <Default Extension="png" ContentType="image/png"/>
  <Default Extension="jpeg" ContentType="image/jpeg"/>
  <Override PartName="/docProps/core.xml" ContentType="application/vnd.openxmlformats-package.core-properties+xml"/>
  <Override PartName="/word/document.xml" ContentType="{{ word }}.document.main+xml"/>
  {% for name in names %}<Override PartName="/word/{{ name }}.xml" ContentType="{{ word }}.{{ name }}+xml"/>{% endfor %}
</Types>
