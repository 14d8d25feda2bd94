"""What every other folder uses: checks, arrays, threads, settings and progress."""
