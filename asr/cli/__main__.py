"""`python -m asr.cli`, which is how `torchrun -m asr.cli train` starts the command."""

from asr.cli import main

if __name__ == "__main__":
    main()
