%%MatrixMarket matrix coordinate real symmetric
%
7 7 8
2 1 1
3 2 2E-1
3 3 8E-1
4 3 3E-1
5 1 5E-1
5 2 6E-1
5 4 1.4
6 5 7E-1
