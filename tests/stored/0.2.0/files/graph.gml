graph [
  node [
    id 0
    label "a"
    x 0.0
    y 0.14285714285714285
  ]
  node [
    id 1
    label "b"
    x 0.5714285714285714
    y 1.2857142857142858
  ]
  node [
    id 2
    label "c"
    x 2.2857142857142856
    y 3.5714285714285716
  ]
  node [
    id 3
    label "d"
    x 5.142857142857143
    y 7.0
  ]
  node [
    id 4
    label "e"
    x 9.142857142857142
    y 11.571428571428571
  ]
  node [
    id 5
    label "f"
    x 14.285714285714286
    y 17.285714285714285
  ]
  node [
    id 6
    label "g"
    x 20.571428571428573
    y 24.142857142857142
  ]
  edge [
    source 0
    target 1
    weight 1.0
  ]
  edge [
    source 0
    target 4
    weight 0.5
  ]
  edge [
    source 1
    target 2
    weight 0.2
  ]
  edge [
    source 1
    target 4
    weight 0.6
  ]
  edge [
    source 2
    target 2
    weight 0.8
  ]
  edge [
    source 2
    target 3
    weight 0.3
  ]
  edge [
    source 3
    target 4
    weight 1.4
  ]
  edge [
    source 4
    target 5
    weight 0.7
  ]
]
