"""The linear estimate of the views, patch by patch, from motion-compensated frames."""
