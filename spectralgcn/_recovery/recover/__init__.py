"""`recover`, which tries several models and blends those that predict the signal best.

`recover` checks the arguments and runs the stages: `gaps` for nodes that have some values,
`unseen` for nodes that have none, and `noise`. All of them work on the host, on real (n, T) arrays
in double precision.
"""
