"""What turns segments into candidate translations."""
