"""`python -m sewerlens` is the `sewerlens` command."""

from sewerlens.cli.app import main

main()
