"""Runs a script as one rank, with the job's store on loopback. Usage: rank.py SCRIPT"""

import os
import runpy
import socket
import sys

from torch._C._distributed_c10d import TCPStore

if os.environ["RANK"] == "0":
    address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    listener = socket.create_server(address).detach()
    store = TCPStore(*address, is_master=True, wait_for_workers=False, master_listen_fd=listener)
os.environ["TORCHELASTIC_USE_AGENT_STORE"] = "True"  # so that the script serves none
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
