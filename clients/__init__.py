"""Software that others wrote for Ascend NPUs, run unchanged on aclshim.

A client is a package here whose `measure(short)` yields the rows of the scoreboard.
"""
