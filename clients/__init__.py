"""Software that others wrote for Ascend NPUs, run unchanged on aclshim.

A client is a package here whose `measure(short)` yields the rows of the scoreboard.
A package within a client is a part of it, which can also be run alone.
"""
