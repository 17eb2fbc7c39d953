"""What every layer needs: errors, the console, safe files, devices and hosts."""
