<?xml version='1.0' encoding='utf-8'?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="http://graphml.graphdrawing.org/xmlns http://graphml.graphdrawing.org/xmlns/1.0/graphml.xsd">
  <key id="d2" for="edge" attr.name="weight" attr.type="double" />
  <key id="d1" for="node" attr.name="y" attr.type="double" />
  <key id="d0" for="node" attr.name="x" attr.type="double" />
  <graph edgedefault="directed">
    <node id="a">
      <data key="d0">0.0</data>
      <data key="d1">0.14285714285714285</data>
    </node>
    <node id="b">
      <data key="d0">0.5714285714285714</data>
      <data key="d1">1.2857142857142858</data>
    </node>
    <node id="c">
      <data key="d0">2.2857142857142856</data>
      <data key="d1">3.5714285714285716</data>
    </node>
    <node id="d">
      <data key="d0">5.142857142857143</data>
      <data key="d1">7.0</data>
    </node>
    <node id="e">
      <data key="d0">9.142857142857142</data>
      <data key="d1">11.571428571428571</data>
    </node>
    <node id="f">
      <data key="d0">14.285714285714286</data>
      <data key="d1">17.285714285714285</data>
    </node>
    <node id="g">
      <data key="d0">20.571428571428573</data>
      <data key="d1">24.142857142857142</data>
    </node>
    <edge source="a" target="b">
      <data key="d2">1.0</data>
    </edge>
    <edge source="b" target="a">
      <data key="d2">0.25</data>
    </edge>
    <edge source="b" target="c">
      <data key="d2">-0.2</data>
    </edge>
    <edge source="b" target="e">
      <data key="d2">0.6</data>
    </edge>
    <edge source="c" target="c">
      <data key="d2">-0.8</data>
    </edge>
    <edge source="c" target="d">
      <data key="d2">0.3</data>
    </edge>
    <edge source="d" target="e">
      <data key="d2">1.4</data>
    </edge>
    <edge source="e" target="a">
      <data key="d2">-0.5</data>
    </edge>
    <edge source="e" target="f">
      <data key="d2">-0.7</data>
    </edge>
  </graph>
</graphml>
