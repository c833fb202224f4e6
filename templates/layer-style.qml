<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="graduatedSymbol" graduatedMethod="GraduatedColor" attr="{{ field }}">
    <ranges>
    {% for class in classes %}
      <range symbol="{{ loop.index0 }}" lower="{{ class.lower }}" upper="{{ class.upper }}" label="{{ class.label }}" render="true"/>
    {% endfor %}
    </ranges>
    <symbols>
    {% for class in classes %}
      <symbol name="{{ loop.index0 }}" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option type="QString" name="name" value="circle"/>
            <Option type="QString" name="color" value="{{ class.colour }}"/>
            <Option type="QString" name="outline_color" value="60,60,60,255"/>
            <Option type="QString" name="outline_style" value="{{ 'no' if dense else 'solid' }}"/>
            <Option type="QString" name="size" value="{{ 1.2 if dense else 2.8 }}"/>
            <Option type="QString" name="size_unit" value="MM"/>
          </Option>
        </layer>
      </symbol>
    {% endfor %}
    </symbols>
  </renderer-v2>
  <layerGeometryType>0</layerGeometryType>
</qgis>
