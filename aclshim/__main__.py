import sys

from aclshim.cli import main

sys.exit(main())
