graph [
  node [
    id 0
    label "0"
    x -0.4
    y 0.74
    z -0.6799999999999999
  ]
  node [
    id 1
    label "1"
    x -0.62
    y 0.9199999999999999
    z -0.09999999999999998
  ]
  node [
    id 2
    label "2"
    x 0.3600000000000001
    y 0.28
    z -0.33999999999999997
  ]
  node [
    id 3
    label "3"
    x 0.52
    y 0.8400000000000001
    z 0.6200000000000001
  ]
  node [
    id 4
    label "4"
    x -0.14
    y 0.5800000000000001
    z 0.76
  ]
  node [
    id 5
    label "5"
    x 0.3999999999999999
    y -0.5
    z 0.08000000000000007
  ]
  node [
    id 6
    label "6"
    x 0.1200000000000001
    y -0.38
    z 0.6000000000000001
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
