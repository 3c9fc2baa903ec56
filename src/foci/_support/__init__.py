"""What any program needs: arrays, checks, the clock, threads, text and the archive format."""
