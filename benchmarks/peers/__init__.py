"""The programs that SewerLens is compared with. Each runs in a process of its own."""
