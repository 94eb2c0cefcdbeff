"""The `sewerlens` command. Each command imports its job only when it runs."""
