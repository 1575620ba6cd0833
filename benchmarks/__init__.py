"""Speed and memory, measured against a peer in the same run. `make bench` runs every area."""
