"""The parts of an installation as they are in a cluster. `install` changes them, and `doctor` reads them."""
