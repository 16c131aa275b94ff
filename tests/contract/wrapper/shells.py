"""The shells that the wrapper is tested on: those of this machine, unless WRAPPER_SHELLS names them."""

import os
import shutil

ALL_SHELLS = ("dash", "busybox", "bash")
SHELLS = os.environ.get("WRAPPER_SHELLS", ",".join(filter(shutil.which, ALL_SHELLS))).split(",")
