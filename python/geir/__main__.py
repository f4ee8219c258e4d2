"""`python -m geir` is the `geir` command."""

import sys

from geir.cli import main

sys.exit(main())
