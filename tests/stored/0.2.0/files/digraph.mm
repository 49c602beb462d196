%%MatrixMarket matrix coordinate real general
%
7 7 9
1 2 1
2 1 2.5E-1
2 3 -2E-1
2 5 6E-1
3 3 -8E-1
3 4 3E-1
4 5 1.4
5 1 -5E-1
5 6 -7E-1
