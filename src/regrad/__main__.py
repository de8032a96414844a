"""`python -m regrad`, which is what torchrun starts."""

from regrad.cli.main import main

if __name__ == "__main__":
    main()
