import sys

from remora.interfaces.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
