"""SSD300 (Liu et al., 2016), and the parts that make it EFE-SSD (Shen et al., 2023)."""
