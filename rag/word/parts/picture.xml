{% set drawing = "http://schemas.openxmlformats.org/drawingml/2006" -%}
<w:drawing xmlns:w="{{ w }}" xmlns:r="{{ office }}" xmlns:wp="{{ drawing }}/wordprocessingDrawing"
    xmlns:a="{{ drawing }}/main" xmlns:pic="{{ drawing }}/picture">
  <wp:inline distT="0" distB="0" distL="0" distR="0">
    <wp:extent cx="{{ width }}" cy="{{ height }}"/>
    <wp:docPr id="{{ id }}" name="Picture {{ id }}" descr="{{ description }}"/>
    <wp:cNvGraphicFramePr><a:graphicFrameLocks noChangeAspect="1"/></wp:cNvGraphicFramePr>
    <a:graphic>
      <a:graphicData uri="{{ drawing }}/picture">
        <pic:pic>
          <pic:nvPicPr><pic:cNvPr id="{{ id }}" name="{{ name }}"/><pic:cNvPicPr/></pic:nvPicPr>
          <pic:blipFill>
            <a:blip r:embed="{{ name.partition('.')[0] }}"/><a:stretch><a:fillRect/></a:stretch>
          </pic:blipFill>
          <pic:spPr>
            <a:xfrm><a:off x="0" y="0"/><a:ext cx="{{ width }}" cy="{{ height }}"/></a:xfrm>
            <a:prstGeom prst="rect"><a:avLst/></a:prstGeom>
          </pic:spPr>
        </pic:pic>
      </a:graphicData>
    </a:graphic>
  </wp:inline>
</w:drawing>
