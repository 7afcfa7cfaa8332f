import sys

from cdmcf.cli import main

sys.exit(main())
