<w:numbering xmlns:w="{{ w }}">
  {% for format in ["bullet", "decimal"] %}
  <w:abstractNum w:abstractNumId="{{ loop.index0 }}">
    <w:multiLevelType w:val="multilevel"/>
    {% for level in range(levels) %}
    <w:lvl w:ilvl="{{ level }}">
      <w:start w:val="1"/>
      <w:numFmt w:val="{{ format }}"/>
      <w:lvlText w:val="{{ '•–'[level % 2] if format == 'bullet' else '%' ~ (level + 1) ~ '.' }}"/>
      <w:lvlJc w:val="left"/>
      <w:pPr><w:ind w:left="{{ indent * (level + 1) }}" w:hanging="{{ indent }}"/></w:pPr>
    </w:lvl>
    {% endfor %}
  </w:abstractNum>
  {% endfor %}
  <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
  {% for level, start in lists %}
  <w:num w:numId="{{ loop.index + 1 }}">
    <w:abstractNumId w:val="1"/>
    <w:lvlOverride w:ilvl="{{ level }}"><w:startOverride w:val="{{ start }}"/></w:lvlOverride>
  </w:num>
  {% endfor %}
</w:numbering>
