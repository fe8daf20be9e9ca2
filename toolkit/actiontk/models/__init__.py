"""What a backbone and a head are, and the recogniser that joins them."""
