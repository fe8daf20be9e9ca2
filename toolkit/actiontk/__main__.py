"""Run the command line as ``python -m actiontk``."""

from actiontk.cli import main

if __name__ == "__main__":
    main(prog_name="actiontk")
