<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
  {% for id, type, target in parts %}<Relationship Id="{{ id }}" Type="{{ type }}" Target="{{ target }}"/>{% endfor %}
  {% for address, id in links.items() %}
  <Relationship Id="{{ id }}" Type="{{ office }}/hyperlink" Target="{{ address }}" TargetMode="External"/>
  {% endfor %}
</Relationships>
