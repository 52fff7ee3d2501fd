"""``python -m gramsym`` is the `gramsym` command."""

from gramsym.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
